#pragma once

#include <orrery/domain/geometry.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace orrery::detail::lattice {

/// Tells whether a stencil's read has strayed from the neighbourhood, without a branch. For a
/// constant offset all of it is done once, outside the loop over the cells.
struct ReadCheck {
  /// A read of at most so many cells away stays within a store's memory, whatever its halo.
  static constexpr int near = 4;

  /// No cell is of this type, so the compiler knows that no store changes one.
  enum class Mark : std::uint8_t { inside, outside };

  /// Fills `far`, which has to outlive this. It stays empty if it would be too large.
  static ReadCheck of(std::span<const Point> offsets, Point reach, std::vector<Mark>& far);

  static bool is_near(Point offset) {
    const auto fits = [](int way) { return static_cast<unsigned>(way) + near <= 2 * near; };
    return fits(offset.x) && fits(offset.y) && fits(offset.z);
  }

  static unsigned near_index(Point offset) {
    constexpr int side = (2 * near) + 1;
    return (((offset.z + near) * side + offset.y + near) * side) + offset.x + near;
  }

  /// The table has one more place along each axis, for all that is beyond the reach.
  std::size_t far_index(Point offset) const {
    const auto place = [](int way, int most) -> std::size_t {
      return std::min<unsigned>(static_cast<unsigned>(way) + most, (2 * most) + 1);
    };
    const std::size_t row =
        (place(offset.z, reach.z) * (2 * reach.y + 2)) + place(offset.y, reach.y);
    return (row * (2 * reach.x + 2)) + place(offset.x, reach.x);
  }

  /// Replaces an offset that it is not safe to read by 0.
  bool strays(Point& offset) const {
    if (is_near(offset)) {
      const unsigned index = near_index(offset);
      return (near_outside[index / 64] >> (index % 64) & 1U) != 0;
    }
    const bool outside = far[far_index(offset)] == Mark::outside;
    offset = offset * (outside ? 0 : 1);
    return outside;
  }

  std::array<std::uint64_t, 12> near_outside{};
  Point reach;
  const Mark* far = nullptr;
};

}  // namespace orrery::detail::lattice
