#pragma once

#include <orrery/detail/particles/ground.hpp>

#include "plan.hpp"

namespace orrery::detail::particles {

/// A copy of the lattice's cells that a tile's agents can reach. Only neighbours' windows overlap.
class GroundWindow {
 public:
  /// Throws `std::invalid_argument` unless the lattice can lie under the world.
  static void check(const Plan& plan, Extent lattice);

  GroundWindow(const Plan& plan, const Bounds& tile, const Ground& ground);

  Task<> fetch();
  /// Writes the cells back, if any may have changed.
  Task<> store();

  bool shows(const Ground& ground) const { return ground.field == ground_.field; }
  const void* tag() const { return tag_; }
  const Box& box() const { return box_; }
  void* cells() { return cells_.data(); }

  /// The cell at a wrapped position that is within reach, or null if the lattice has none there.
  void* cell(Position at, bool to_change) {
    Point offset;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      if (axis >= dimensions_) break;
      if (at[axis] < 0 || at[axis] > last_[axis]) return nullptr;
      const int cells = ground_.extent.size()[axis];
      offset[axis] =
          std::min(static_cast<int>(at[axis] * scale_[axis]), cells - 1) - box_.begin[axis];
      if (offset[axis] < 0) offset[axis] += cells;
      if (offset[axis] >= cells) offset[axis] -= cells;
    }
    is_changed_ |= to_change;
    return &cells_[ground_.cell_size * extent_.index_of(offset)];
  }

 private:
  /// The parts of the window between periodic faces.
  std::vector<Region> pieces() const;
  template <std::invocable<std::size_t, std::size_t, std::size_t> Copy>
  void for_each_line(const Box& piece, Copy copy) const;

  const Ground& ground_;
  const void* tag_;
  int dimensions_;
  Periodicity periodicity_;
  Position last_;  // The highest coordinates that have a cell.
  Vector scale_;   // Cells to a unit of length.
  Box box_;
  Extent extent_;
  Packed cells_;
  bool is_changed_ = false;
};

}  // namespace orrery::detail::particles
