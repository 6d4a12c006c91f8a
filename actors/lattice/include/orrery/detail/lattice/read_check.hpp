#pragma once

#include <orrery/detail/lattice/inlining.hpp>
#include <orrery/domain/geometry.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

ORRERY_BEGIN_INLINED
namespace orrery::detail::lattice {

/// Tells whether a stencil's read has strayed from the neighbourhood. For a constant offset no
/// branch is left of it, and the rest is done once, outside the loop over the cells.
struct ReadCheck {
  /// A read of at most so many cells away stays within a store's memory, whatever its halo.
  static constexpr int near = 4;
  static constexpr unsigned near_side = (2 * near) + 1;

  /// No cell is of this type, so the compiler knows that no store changes one.
  enum class Mark : std::uint8_t { inside, outside };

  /// Fills `far`, which has to outlive this. It stays empty if it would be too large.
  static ReadCheck of(std::span<const Point> offsets, Point reach, std::vector<Mark>& far);

  static unsigned near_place(int way) { return static_cast<unsigned>(way) + near; }
  static unsigned near_row(Point offset) {
    return (near_place(offset.z) * near_side) + near_place(offset.y);
  }

  /// x comes last, as that is what an inner loop varies.
  static bool is_near(Point offset) {
    return near_place(offset.z) < near_side && near_place(offset.y) < near_side &&
           near_place(offset.x) < near_side;
  }

  unsigned near_strays(Point offset) const {
    return near_outside[near_row(offset)] >> near_place(offset.x) & 1U;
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

  bool far_strays(Point offset) const { return far[far_index(offset)] == Mark::outside; }

  std::array<std::uint16_t, near_side * near_side> near_outside{};  ///< A bit for each x.
  Point reach;
  const Mark* far = nullptr;
};

}  // namespace orrery::detail::lattice
ORRERY_END_INLINED
