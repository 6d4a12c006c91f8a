#include "blueprint.hpp"

#include <orrery/detail/lattice/kernels.hpp>
#include <orrery/net/detail/memory.hpp>

#include <fmt/format.h>

#include <limits>
#include <numeric>
#include <stdexcept>

namespace orrery::detail::lattice {
namespace {

constexpr int tiles_a_balanced_node = 8;
constexpr int longest_reach = 1 << 16;
constexpr int most_steps_per_halo = 64;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

int divide_up(int dividend, int divisor) { return ((dividend - 1) / divisor) + 1; }

/// The tile of which there are at most so many, with the least to compute and to exchange.
Point even_tile(Point extent, int tiles) {
  // What a cell of a face costs, in updates of a cell. A face across x is scattered over the rows.
  constexpr std::array<double, 3> face_cost{8, 2, 1.9};
  Point best = extent;
  double least = std::numeric_limits<double>::infinity();
  for (int slices = 1; slices <= std::min(tiles, extent.z); ++slices) {
    for (int rows = 1; rows <= std::min(tiles / slices, extent.y); ++rows) {
      const Point tile{divide_up(extent.x, tiles / slices / rows), divide_up(extent.y, rows),
                       divide_up(extent.z, slices)};
      double overhead = 1;
      for (int axis = 0; axis < 3; ++axis) {
        if (tile[axis] == extent[axis]) continue;
        overhead += face_cost[axis] / extent[axis] * divide_up(extent[axis], tile[axis]);
      }
      const double cost = overhead * tile.x * tile.y * tile.z;
      if (cost < least) {
        least = cost;
        best = tile;
      }
    }
  }
  return best;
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
  const BoundaryKind low = plan.faces[2 * axis];
  const BoundaryKind high = plan.faces[(2 * axis) + 1];
  require((low == BoundaryKind::periodic) == (high == BoundaryKind::periodic),
          fmt::format("only one face of the {} axis is periodic: make it both or neither", name));
  require(plan.reach[axis] <= longest_reach,
          fmt::format("a neighbour is at most {} cells away", longest_reach));
  require((!plan.is_mirror(2 * axis) && !plan.is_mirror((2 * axis) + 1)) ||
              plan.reach[axis] <= plan.world.extent.size()[axis],
          fmt::format("the {} axis has a reflecting or prescribed face, but is shorter than the "
                      "neighbourhood's radius, {}",
                      name, plan.reach[axis]));
}

void check_proxels(const Description& description) {
  const std::vector<Point>& offsets = description.offsets;
  require(description.message_count == offsets.size(),
          fmt::format("the proxels have room for {} messages, but there are {} neighbours",
                      description.message_count, offsets.size()));
  require(std::ranges::count(description.faces, BoundaryKind::prescribed) == 0,
          "a prescribed boundary is for stencils: no proxel lies beyond a face");
  for (const Point offset : offsets) {
    require(std::ranges::find(offsets, -offset) != offsets.end(),
            fmt::format("messages go both ways, so the neighbour at {} needs one at {}",
                        text_of(offset), text_of(-offset)));
  }
}

/// The cells of a tile with its halo, for each cell of the tile.
double growth(const Blueprint& plan, int depth, double column_cost = 1) {
  double ratio = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int sides =
        plan.tiling.is_periodic(axis) ? 2 : std::min(plan.tiling.counts()[axis] - 1, 2);
    const double cost = axis == 0 && plan.tiling.is_periodic(0) ? column_cost : 1;
    ratio *= 1 + (cost * sides * depth * plan.reach[axis] / plan.tiling.tile()[axis]);
  }
  return ratio;
}

/// Deep halos save messages and trips to memory, but are stored and computed twice.
int best_depth(const Blueprint& plan) {
  std::size_t widest = 1;
  for (const std::size_t size : plan.cell_pieces) widest = std::max(widest, size);
  // Beyond a periodic face, rows are computed by themselves, and are too short for vectors. The
  // narrower the fields, the more that costs.
  const double wrapped_column_cost = 48.0 / static_cast<double>(widest);
  const double most_growth = plan.fits_in_cache() ? 1.035 : 1.1;
  const int reach = std::max({plan.reach.y, plan.reach.z, 1});
  int depth =
      plan.world.extent.dimensions() == 3 ? std::clamp(16 / reach, 1, 8) : std::max(1, 32 / reach);
  while (depth > 1 && growth(plan, depth, wrapped_column_cost) > most_growth) --depth;
  return depth;
}

void check_memory(const Blueprint& plan, int nodes) {
  constexpr double bytes_an_actor = 2000;  // With its links and coroutines, during a step.
  const auto product = [](Point sides) { return 1.0 * sides.x * sides.y * sides.z; };
  const double cells =
      product(plan.world.extent.size()) * (plan.passes_messages() ? 1 : growth(plan, 1));
  const auto bytes_a_cell = static_cast<double>((2 * plan.cell.size()) + plan.terrain.size());
  const double tiles = product(plan.tiling.counts());
  const double share_here =
      std::min(1.0, current_endpoint().nodes_on_host() / std::min<double>(nodes, tiles));
  const double needed = ((cells * bytes_a_cell) + (tiles * bytes_an_actor)) * share_here;
  const auto usable = static_cast<double>(net::detail::usable_memory());
  require(needed <= usable,
          fmt::format("a lattice of {} in {:.0f} tiles needs {:.3g} GB on this host, where the job "
                      "may use {:.3g} GB",
                      plan.world.extent.text(), tiles, needed / 1e9, usable / 1e9));
}

Tiling tiling_of(const Description& description, int nodes) {
  const auto wraps = [&](int axis) {
    return description.faces[2 * axis] == BoundaryKind::periodic;
  };
  const Periodicity periodicity(wraps(0), wraps(1), wraps(2));
  const Extent extent = description.extent;
  const LatticeOptions& options = description.options;
  Tiling tiling = Tiling::of_cells(extent, options.tile.value_or(extent), periodicity);
  if (!options.tile) {
    const bool spare = options.balance && nodes > 1;
    const Point tile = even_tile(extent.size(), spare ? tiles_a_balanced_node * nodes : nodes);
    tiling = Tiling::of_cells(extent, {tile.x, tile.y, tile.z}, periodicity);
  }
  return tiling.tile_count() <= static_cast<Index>(nodes) ? tiling.by_rows() : tiling;
}

std::vector<std::size_t> sizes_of(const Format& format) {
  std::vector<std::size_t> sizes(format.fields.size());
  std::ranges::transform(format.fields, sizes.begin(), &Field::size);
  return sizes;
}

}  // namespace

FieldList Blueprint::all_fields(Layer layer) const {
  FieldList fields((layer == Layer::cells ? cell_pieces : terrain_pieces).size());
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

bool Blueprint::has_face(BoundaryKind kind) const {
  return std::ranges::count(std::span(faces).first(2 * world.extent.dimensions()), kind) != 0;
}

bool Blueprint::has_mirror() const {
  return has_face(BoundaryKind::reflecting) || has_face(BoundaryKind::prescribed);
}

bool Blueprint::fits_in_cache() const {
  constexpr std::size_t cache_bytes = std::size_t{2} << 20U;
  return Box{{}, tiling.tile()}.cells() * cell.size() <= cache_bytes;
}

Box Blueprint::with_halo(const Box& tile) const {
  if (passes_messages()) return tile;
  Point beyond = reach;
  for (int axis = 0; axis < 3; ++axis) beyond[axis] *= tiling.is_periodic(axis) ? depth : 1;
  return tile.grown(reach * depth) & Box::at({}, world.extent).grown(beyond);
}

int Blueprint::face_of(const Region& outside) const {
  int found = -1;
  for (int axis = 2; axis >= 0; --axis) {
    const int face = (2 * axis) + (outside.beyond[axis] > 0 ? 1 : 0);
    if (outside.beyond[axis] != 0 && (found < 0 || faces[face] == BoundaryKind::fixed))
      found = face;
  }
  return found;
}

FaceFunction face_function(const PackedKernel<FaceKernel>& kernel) {
  constexpr std::size_t most_bytes = 256;
  require(kernel.bytes.size() <= most_bytes,
          fmt::format("a boundary's function holds {} bytes, and the limit is {}: keep a table in "
                      "the cells, or give its values to `inject`",
                      kernel.bytes.size(), most_bytes));
  FaceFunction function;
  function.size = static_cast<std::uint32_t>(encode(kernel, function.bytes.data()));
  return function;
}

Blueprint make_blueprint(Description description, int nodes) {
  const LatticeOptions& options = description.options;
  const Extent extent = description.extent;
  require(options.steps_per_halo >= 0 && options.steps_per_halo <= most_steps_per_halo,
          fmt::format("steps_per_halo is from 0 to {}", most_steps_per_halo));
  require(options.steps_per_halo <= 1 || options.sync != Sync::global,
          "global synchronisation exchanges halos at every step: leave steps_per_halo at 0");
  require(!options.read_latest || description.message_count != 0,
          "read_latest is for message passing: a stencil always reads the generation before");
  if (description.message_count != 0) check_proxels(description);
  for (std::size_t face = 0; face < description.faces.size(); ++face) {
    require(!description.face_values[face].empty(),
            "a prescribed boundary has no function: make it with prescribed(function)");
  }

  Blueprint plan{.world = {extent, description.offsets, options.seed},
                 .tiling = tiling_of(description, nodes),
                 .faces = description.faces,
                 .reach = reach_of(description.offsets),
                 .face_values = std::move(description.face_values),
                 .cell = description.cell,
                 .terrain = description.terrain,
                 .cell_pieces = sizes_of(description.cell),
                 .terrain_pieces = sizes_of(description.terrain),
                 .message_size = description.message_size,
                 .sync = options.sync,
                 .read_latest = options.read_latest};
  for (int axis = 0; axis < extent.dimensions(); ++axis) check_axis(plan, axis);
  check_memory(plan, nodes);
  plan.near_outside = ReadCheck::of(plan.world.offsets, plan.reach, plan.far_marks).near_outside;
  if (plan.passes_messages()) {
    plan.cell_pieces = {plan.cell.size()};
  } else if (options.sync != Sync::global) {
    plan.depth = options.steps_per_halo != 0 ? options.steps_per_halo : best_depth(plan);
  }
  return plan;
}

}  // namespace orrery::detail::lattice
