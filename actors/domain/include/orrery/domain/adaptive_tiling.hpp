#pragma once

#include <orrery/domain/geometry.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <ranges>
#include <span>
#include <vector>

namespace orrery {

/// Cuts a curve into `count` stretches of about equal load. Gives the stretch of each tile, from
/// the load of each. Throws `std::invalid_argument` for a load that is negative or not finite.
std::vector<int> stretches_of(std::span<const double> loads, int count);

/// All of space, in tiles that are as small as the points in them are dense. Equal tiles cannot
/// follow a star cluster, most of whose bodies fill a millionth of its box.
///
/// Each cut halves the box around some sample points along its longest side, so the tiles are
/// numbered along the same kind of curve as a `Tiling`'s.
class AdaptiveTiling {
 public:
  /// A point goes on to cut `next`, or from `at` upwards to the one after it. At the end of the way
  /// is one that leads to itself, and names a tile.
  struct Cut {
    double at = NAN;
    std::uint32_t next = 0;
    std::uint32_t axis = 0;
    std::uint32_t tile = 0;
  };

  /// One tile.
  AdaptiveTiling() = default;
  /// No tile holds more than `most` of the samples, unless they lie at one place. Throws
  /// `std::invalid_argument` if one is not finite.
  static AdaptiveTiling around(std::vector<Position> samples, std::size_t most);

  std::size_t tile_count() const { return (cuts_.size() + 1) / 2; }
  /// A binary tree. The root is the first, and parents come before their children.
  std::span<const Cut> cuts() const { return cuts_; }

  /// The tile of each item.
  template <std::ranges::contiguous_range Items, class Where>
    requires std::is_invocable_r_v<Position, Where, const std::ranges::range_value_t<Items>&>
  std::vector<std::uint32_t> tiles_of(const Items& all, Where position) const {
    const std::span items(all);
    // Each step down waits for the one before, so several items go down side by side.
    constexpr std::size_t abreast = 8;
    std::vector<std::uint32_t> tiles(items.size());
    for (std::size_t first = 0; first < items.size(); first += abreast) {
      std::array<std::array<double, 3>, abreast> places;
      for (std::size_t i = 0; i < abreast; ++i) {
        const Position at = std::invoke(position, items[std::min(first + i, items.size() - 1)]);
        places[i] = {at.x, at.y, at.z};
      }
      std::array<std::uint32_t, abreast> reached{};
      for (std::uint32_t moved = 1; moved != 0;) {
        moved = 0;
        for (std::size_t i = 0; i < abreast; ++i) {
          const Cut& cut = cuts_[reached[i]];
          moved |= cut.next ^ reached[i];
          reached[i] = cut.next + (places[i][cut.axis] >= cut.at ? 1 : 0);
        }
      }
      for (std::size_t i = 0; i < abreast && first + i < items.size(); ++i) {
        tiles[first + i] = cuts_[reached[i]].tile;
      }
    }
    return tiles;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cuts_);
  }

 private:
  std::vector<Cut> cuts_{Cut{}};
};

}  // namespace orrery
