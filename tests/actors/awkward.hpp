#pragma once

#include <orrery/domain/tiling.hpp>
#include <orrery/random.hpp>

namespace test {

/// Positions within a tiling that are hard on whatever sorts them: on the edges of tiles, next to
/// those or a reach away, and likewise on and around each other.
inline std::vector<orrery::Position> awkward_positions(const orrery::Tiling& tiling, double reach,
                                                       std::size_t count, orrery::Random& random) {
  std::vector<orrery::Position> all;
  while (all.size() < count) {
    const orrery::Bounds tile = tiling.bounds_of(random.below(tiling.tile_count()));
    const bool has_twin = !all.empty() && random.chance(0.5);
    orrery::Position at = has_twin ? all[random.below(all.size())] : orrery::Position{};
    for (int axis = 0; axis < tiling.cells().dimensions(); ++axis) {
      const std::array marks{tile.low[axis], tile.high[axis],
                             random.uniform(tile.low[axis], tile.high[axis])};
      if (!has_twin) at[axis] = marks[random.below(marks.size())];
      const std::array moves{0.0, 0.0, reach, -reach, random.uniform(-reach, reach)};
      at[axis] += moves[random.below(moves.size())];
      if (random.chance(0.2)) at[axis] = std::nextafter(at[axis], -HUGE_VAL);
      if (tiling.is_periodic(axis)) continue;
      at[axis] = std::clamp(at[axis], 0.0, std::nextafter(tiling.size()[axis], 0.0));
    }
    all.push_back(tiling.wrapped(at));
  }
  return all;
}

/// The first `dimensions` of these.
inline orrery::Extent extent_of(orrery::Point all, int dimensions) {
  if (dimensions == 1) return {all.x};
  return dimensions == 2 ? orrery::Extent(all.x, all.y) : orrery::Extent(all.x, all.y, all.z);
}

/// What has to be added to a position to give each of its nearest images, and itself.
inline std::vector<orrery::Position> image_shifts(const orrery::Tiling& tiling) {
  orrery::Point most;
  for (int axis = 0; axis < 3; ++axis) most[axis] = tiling.is_periodic(axis) ? 1 : 0;
  const orrery::Position size = tiling.size();
  std::vector<orrery::Position> shifts;
  for_each_point(orrery::Box{{}, {1, 1, 1}}.grown(most), [&](orrery::Point image) {
    shifts.push_back({image.x * size.x, image.y * size.y, image.z * size.z});
  });
  return shifts;
}

}  // namespace test
