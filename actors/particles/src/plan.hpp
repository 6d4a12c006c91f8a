#pragma once

#include <orrery/domain/tiling.hpp>
#include <orrery/particles/space.hpp>

namespace orrery::detail::particles {

/// What all tiles of a world know of its shape.
struct Plan {
  /// Throws `std::invalid_argument`.
  static Plan of(const Space& space, const WorldOptions& options);

  /// Along an axis of several tiles, a tile sees copies of its neighbours' agents. Along any other
  /// it sees its own across a periodic face.
  bool is_cut(int axis) const { return counts[axis] > 1; }
  bool is_one_tile() const { return counts == Point{1, 1, 1}; }
  /// Covers the rounding of positions, wherever something must not be missed.
  double margin() const;
  /// How far a tile sees into its neighbours.
  double border() const { return reach + margin(); }

  /// A tile's bounds, but with no end where it has no neighbour.
  Bounds territory_of(Index tile) const;
  Index owner_of(Position at) const;

  Space space;
  Tiling tiling;
  Point counts;
  double reach = 0;
  double skin = 0;
  double quantum = 0;  ///< Anchors are rounded to this, which halves their memory.
  std::uint64_t seed = 0;
  bool balances = false;
};

/// Why an agent cannot be there, once it is wrapped.
std::string objection_to(const Space& space, Position at);

}  // namespace orrery::detail::particles
