#include "lattice/blueprint.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <stdexcept>

namespace orrery::detail::lattice {
namespace {

constexpr int longest_axis = 1 << 29;
constexpr int longest_reach = 1 << 16;
constexpr int most_steps_per_halo = 64;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

Point reach_of(std::span<const Point> offsets) {
  Point reach;
  for (const Point offset : offsets) {
    for (int axis = 0; axis < 3; ++axis) {
      reach[axis] = std::max({reach[axis], offset[axis], -offset[axis]});
    }
  }
  return reach;
}

void check_axis(const Blueprint& plan, int axis) {
  const char name = "xyz"[axis];
  const BoundaryKind low = plan.tiling.faces[2 * axis];
  const BoundaryKind high = plan.tiling.faces[(2 * axis) + 1];
  require((low == BoundaryKind::periodic) == (high == BoundaryKind::periodic),
          fmt::format("only one face of the {} axis is periodic: make it both or neither", name));
  require(plan.reach[axis] <= longest_reach,
          fmt::format("a neighbour is at most {} cells away", longest_reach));
  require((low != BoundaryKind::reflecting && high != BoundaryKind::reflecting) ||
              plan.reach[axis] <= plan.tiling.extent[axis],
          fmt::format("the {} axis reflects, but is shorter than the neighbourhood's radius, {}",
                      name, plan.reach[axis]));
}

void check_proxels(const Description& description) {
  const std::vector<Point>& offsets = description.offsets;
  require(description.message_count == offsets.size(),
          fmt::format("the proxels have room for {} messages, but there are {} neighbours",
                      description.message_count, offsets.size()));
  for (const Point offset : offsets) {
    require(std::ranges::find(offsets, -offset) != offsets.end(),
            fmt::format("messages go both ways, so the neighbour at {} needs one at {}",
                        text_of(offset), text_of(-offset)));
  }
}

/// The cells of a tile with its halo, for each cell of the tile.
double growth(const Blueprint& plan, int depth) {
  double ratio = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int sides =
        plan.tiling.is_periodic(axis) ? 2 : std::min(plan.tiling.counts()[axis] - 1, 2);
    ratio *= 1 + (1.0 * sides * depth * plan.reach[axis] / plan.tiling.tile[axis]);
  }
  return ratio;
}

/// Deep halos save messages and trips to memory, but are stored and computed twice.
int best_depth(const Blueprint& plan) {
  const double most_growth = plan.fits_in_cache() ? 1.035 : 1.1;
  const int rows_in_cache = plan.world.extent.dimensions() == 3 ? 8 : 32;
  int depth = std::max(1, rows_in_cache / std::max({plan.reach.y, plan.reach.z, 1}));
  while (depth > 1 && growth(plan, depth) > most_growth) --depth;
  return depth;
}

void check_memory(const Blueprint& plan, int nodes) {
  constexpr double bytes_an_actor = 2000;  // With its links and coroutines, during a step.
  const auto product = [](Point sides) { return 1.0 * sides.x * sides.y * sides.z; };
  const double cells = product(plan.tiling.extent) * (plan.passes_messages() ? 1 : growth(plan, 1));
  const auto bytes_a_cell = static_cast<double>((2 * plan.cell.size()) + plan.terrain.size());
  const double needed =
      ((cells * bytes_a_cell) + (product(plan.tiling.counts()) * bytes_an_actor)) / nodes;
  const auto present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  require(needed <= present,
          fmt::format("a lattice of {} in {:.0f} tiles needs {:.3g} GB on each node, and this "
                      "host has {:.3g} GB",
                      plan.world.extent.text(), product(plan.tiling.counts()), needed / 1e9,
                      present / 1e9));
}

std::vector<std::size_t> sizes_of(const Format& format) {
  std::vector<std::size_t> sizes(format.fields.size());
  std::ranges::transform(format.fields, sizes.begin(), &Field::size);
  return sizes;
}

bool is_sound(const Extent& extent) {
  const auto [least, most] = std::minmax({extent.width(), extent.height(), extent.depth()});
  return least >= 1 && most <= longest_axis;
}

}  // namespace

bool Blueprint::reflects() const {
  return std::ranges::find(tiling.faces, BoundaryKind::reflecting) != tiling.faces.end();
}

bool Blueprint::fits_in_cache() const {
  constexpr std::size_t cache_bytes = std::size_t{2} << 20U;
  return Box{{}, tiling.tile}.cells() * cell.size() <= cache_bytes;
}

Box Blueprint::with_halo(const Box& tile) const {
  if (passes_messages()) return tile;
  Point beyond = reach;
  for (int axis = 0; axis < 3; ++axis) beyond[axis] *= tiling.is_periodic(axis) ? depth : 1;
  return tile.grown(reach * depth) & Box{{}, tiling.extent}.grown(beyond);
}

Blueprint make_blueprint(Description description, int nodes) {
  const LatticeOptions& options = description.options;
  const Extent extent = description.extent;
  for (const Extent& given : {extent, options.tile.value_or(extent)}) {
    require(is_sound(given), fmt::format("an extent is from 1 to {} along each axis, not {}",
                                         longest_axis, given.text()));
  }
  require(options.steps_per_halo >= 0 && options.steps_per_halo <= most_steps_per_halo,
          fmt::format("steps_per_halo is from 0 to {}", most_steps_per_halo));
  require(options.steps_per_halo <= 1 || options.sync != Sync::global,
          "global synchronisation exchanges halos at every step: leave steps_per_halo at 0");
  require(!options.read_latest || description.message_count != 0,
          "read_latest is for message passing: a stencil always reads the generation before");
  if (description.message_count != 0) check_proxels(description);

  Blueprint plan{.world = {extent, description.offsets, options.seed},
                 .tiling = {extent.size(), extent.size(), description.faces},
                 .reach = reach_of(description.offsets),
                 .face_values = std::move(description.face_values),
                 .cell = description.cell,
                 .terrain = description.terrain,
                 .cell_pieces = sizes_of(description.cell),
                 .terrain_pieces = sizes_of(description.terrain),
                 .message_size = description.message_size,
                 .sync = options.sync,
                 .read_latest = options.read_latest,
                 .check_reads = options.check_reads};
  for (int axis = 0; axis < extent.dimensions(); ++axis) check_axis(plan, axis);
  plan.tiling.tile = options.tile ? (Box::at({}, *options.tile) & Box::at({}, extent)).size()
                                  : even_tile(extent.size(), nodes);
  check_memory(plan, nodes);
  require(plan.tiling.tile_count() <= INT32_MAX, "there are too many tiles: make them larger");
  if (plan.passes_messages()) {
    plan.cell_pieces = {plan.cell.size()};
  } else if (options.sync != Sync::global) {
    plan.depth = options.steps_per_halo != 0 ? options.steps_per_halo : best_depth(plan);
  }
  return plan;
}

}  // namespace orrery::detail::lattice
