#pragma once

#include <orrery/domain/geometry.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace orrery::detail {

/// Says which of a tile's neighbours are near a position in it.
class Borders {
 public:
  /// `offsets` are those of the neighbours. One of 0 along every axis is near nothing.
  Borders(const Bounds& tile, double width, std::span<const Point> offsets);

  /// What lies in it is near no neighbour.
  const Bounds& inner() const { return inner_; }

  /// The places in `offsets` of those that are within the width along every axis.
  std::span<const std::uint8_t> near(Position at) const {
    unsigned faces = 0;
    for (int axis = 0; axis < 3; ++axis) {
      faces |= at[axis] < inner_.low[axis] ? face(axis, -1) : 0;
      faces |= at[axis] >= inner_.high[axis] ? face(axis, 1) : 0;
    }
    return std::span(neighbours_).subspan(starts_[faces], starts_[faces + 1] - starts_[faces]);
  }

 private:
  static constexpr unsigned sets_of_faces = 64;
  static constexpr unsigned face(int axis, int side) { return (side < 0 ? 1U : 2U) << (2 * axis); }

  Bounds inner_;
  std::vector<std::uint8_t> neighbours_;
  std::array<std::uint16_t, sets_of_faces + 1> starts_{};
};

}  // namespace orrery::detail
