#include "plan.hpp"

#include <fmt/format.h>

#include <limits>
#include <stdexcept>

namespace orrery::detail::particles {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double most_tiles = 4096;

/// Tiles that are worth their borders. Past 64, their number grows as the root of the volume, which
/// leaves a large world few ghosts. A flat box often has few agents within a reach, so there that
/// is past 16. Even counts need the fewest colours, and with multiples of four each half of a plane
/// has as many tiles of each.
Point default_counts(const Space& space, double width) {
  const int dimensions = space.dimensions();
  const double least_cells = space.is_grid() ? (dimensions == 3 ? 24 : 112) : 0;
  double side = std::max(least_cells, (dimensions == 3 ? 5.5 : 12) * width);
  const auto counts_for = [&](double least) {
    Position counts{1, 1, 1};
    for (int axis = 0; axis < dimensions; ++axis) {
      const double most = space.size()[axis] / least;
      const double unit = dimensions == 2 && most >= 4 ? 4 : 2;
      counts[axis] = std::max(1.0, unit * std::floor(most / unit));
    }
    return counts;
  };
  const auto product = [](Position counts) { return counts.x * counts.y * counts.z; };
  const double root = std::sqrt(product(counts_for(side)));
  const bool is_flat_box = dimensions < 3 && !space.is_grid();
  const double wanted = std::min(1024.0, is_flat_box ? std::max(16.0, 2 * root) : 8 * root);
  while (product(counts_for(side)) > wanted) side *= 1.03;
  return place_from<Point>(counts_for(side));
}

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

}  // namespace

Plan Plan::of(const Space& space, const WorldOptions& options) {
  const int dimensions = space.dimensions();
  require(dimensions > 0, "a world needs a space: make one with Space::box or Space::grid");
  Plan plan{.space = space,
            .reach = options.reach,
            .skin = space.is_grid() ? 0 : options.skin.value_or(0.12 * options.reach),
            .seed = options.seed,
            .balances = options.balance};
  require(plan.reach < 1e100 && (plan.reach > 1e-100 || (plan.reach == 0 && space.is_grid())),
          fmt::format("the reach has to be positive and finite, and not {}", plan.reach));
  require(plan.skin >= 0 && plan.skin < 1e100,
          fmt::format("the skin has to be 0 or more, and not {}", plan.skin));

  require(!options.tiles || options.tiles->dimensions() == dimensions,
          fmt::format("the tiles are counted along each of the space's {} axes", dimensions));
  const Point counts =
      options.tiles ? options.tiles->size() : default_counts(space, plan.reach + plan.skin);
  require(1.0 * counts.x * counts.y * counts.z <= most_tiles,
          fmt::format("a world has at most {} tiles", most_tiles));
  const Extent tiles = dimensions == 3   ? Extent(counts.x, counts.y, counts.z)
                       : dimensions == 2 ? Extent(counts.x, counts.y)
                                         : Extent(counts.x);
  plan.counts = counts;
  plan.tiling = Tiling::of_space(
      space.size(), tiles, {space.is_periodic(0), space.is_periodic(1), space.is_periodic(2)});

  plan.quantum = plan.skin / 256;
  for (int axis = 0; axis < dimensions; ++axis) {
    plan.quantum = std::max(plan.quantum, space.size()[axis] / counts[axis] * 0x1p-29);
  }
  for (int axis = 0; axis < dimensions; ++axis) {
    const double side = space.size()[axis] / counts[axis];
    require(!plan.is_cut(axis) || side > 2 * plan.border(),
            fmt::format("a tile has to be more than twice the reach, {}, along {}, but is {}: ask "
                        "for fewer tiles",
                        plan.reach, "xyz"[axis], side));
    // Lists of pairs look no further than the next tile.
    if (plan.is_cut(axis) || space.is_periodic(axis)) {
      plan.skin = std::max(0.0, std::min(plan.skin, side - plan.border() - (2 * plan.quantum)));
    }
  }
  return plan;
}

double Plan::margin() const { return (1e-9 * reach) + (1e-14 * length(space.size())); }

Bounds Plan::territory_of(Index tile) const {
  Bounds bounds = tiling.bounds_of(tile);
  const Point place = tiling.place_of(tile);
  for (int axis = 0; axis < 3; ++axis) {
    if (space.is_periodic(axis)) continue;
    if (place[axis] == 0) bounds.low[axis] = -infinity;
    if (place[axis] + 1 == counts[axis]) bounds.high[axis] = infinity;
  }
  return bounds;
}

Index Plan::owner_of(Position at) const {
  for (int axis = 0; axis < space.dimensions(); ++axis) {
    const double size = space.size()[axis];
    at[axis] = at[axis] >= size ? std::nextafter(size, 0.0) : std::max(at[axis], 0.0);
  }
  return tiling.index_at(tiling.place_at(at));
}

std::string objection_to(const Space& space, Position at) {
  const std::string place = "is at " + text_of(at);
  if (!std::isfinite(dot(at, at))) {
    return place + ", which is no position: take shorter steps, or look for a division by 0";
  }
  return fmt::format("{}, outside {}", place, space.text());
}

}  // namespace orrery::detail::particles
