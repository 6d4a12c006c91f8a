#pragma once

#include <orrery/detail/particles/pair_loop.hpp>

namespace orrery::detail::particles {

/// The order of some points, along x within columns, in which neighbours lie side by side.
std::vector<Row> order_in_columns(std::span<const Position> points, double range);

/// The pairs of some points that are within a range, in the form of a `PairWork`.
struct PairList {
  /// The first `own` points are the tile's. Pairs of two others may be left out.
  static PairList of(std::span<const Position> points, Row own, double range);

  std::vector<Row> slots;  ///< Of each point.
  std::vector<std::uint16_t> hops;
  std::vector<std::uint32_t> ends;
};

/// Three columns of numbers, with room for a window that starts at the last slot.
class SlotColumns {
 public:
  /// Only that room is filled.
  SlotColumns(std::size_t slots, double padding);

  double* operator[](int axis) const { return numbers_.get() + (axis * stride_); }
  void clear() { std::fill_n(numbers_.get(), 3 * stride_, 0.0); }

  Position at(Row slot) const { return {(*this)[0][slot], (*this)[1][slot], (*this)[2][slot]}; }
  void set(Row slot, Position value) {
    for (int axis = 0; axis < 3; ++axis) (*this)[axis][slot] = value[axis];
  }

  /// Further from any particle than any reach.
  static constexpr double far_away = 1e152;

 private:
  std::size_t stride_;
  std::unique_ptr<double[]> numbers_;
};

}  // namespace orrery::detail::particles
