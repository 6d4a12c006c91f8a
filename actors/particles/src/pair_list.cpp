#include "pair_list.hpp"

#include <bit>
#include <numeric>
#include <stdexcept>

namespace orrery::detail::particles {
namespace {

/// So many slots are looked through at a time.
constexpr Row block = 3 * lanes;

/// Points sorted into bins, which are short along x. The outer bins have no end.
class Columns {
 public:
  Columns(std::span<const Position> points, const Bounds& tile, double range) {
    lay_out(points, tile, range);
    std::vector<std::uint32_t> bins(points.size());
    starts.assign(Box{{}, counts}.cells() + 2, 0);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Position at = points[i];
      bins[i] = bin(0, at.x) + (counts.x * (bin(1, at.y) + (counts.y * bin(2, at.z))));
      ++starts[bins[i] + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    order.resize(points.size());
    for (Row i = 0; i < points.size(); ++i) order[starts[bins[i] + 1]++] = i;
  }

  int bin(int axis, double at) const {
    const double measured = (at - low[axis]) * per_length[axis];
    const double above = measured > 0 ? measured : 0;
    return static_cast<int>(above < last[axis] ? above : last[axis]);
  }
  double edge(int axis, int index) const { return low[axis] + (index / per_length[axis]); }

  Position low;
  Vector per_length;
  Position last;
  Point counts;
  int span = 2;  ///< How many columns the range crosses.
  std::vector<Row> starts;
  std::vector<Row> order;

 private:
  void lay_out(std::span<const Position> points, const Bounds& tile, double range) {
    Position high = low = points.empty() ? Position{} : points[0];
    for (const Position& at : points) {
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], at[axis]);
        high[axis] = std::max(high[axis], at[axis]);
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::max(low[axis], tile.low[axis] - range);
      high[axis] = std::max(low[axis], std::min(high[axis], tile.high[axis] + range));
    }
    const double most =
        std::min<double>(INT32_MAX / 2, (3 * static_cast<double>(points.size())) + 64);
    for (per_length = Vector{4, 2, 2} / (range * (1 + 1e-9));; per_length = per_length / 2) {
      for (int axis = 0; axis < 3; ++axis) {
        last[axis] = std::floor((high[axis] - low[axis]) * per_length[axis]);
      }
      if ((last.x + 1) * (last.y + 1) * (last.z + 1) <= most) break;
      span = 1;
    }
    counts = place_from<Point>(last) + Point{1, 1, 1};
  }
};

class Lister {
 public:
  Lister(std::span<const Position> points, Row own, const Bounds& tile, double range)
      : columns_(points, tile, range),
        at_(points.size(), SlotColumns::far_away),
        own_(own),
        range2_(range * range),
        own_slots_(std::size_t{1} * columns_.counts.y * columns_.counts.z, {no_row, 0}) {
    list_.slots.resize(points.size());
    list_.ends.resize(points.size());
    list_.hops.resize(24 * points.size());
    for (std::size_t column = 0; column < own_slots_.size(); ++column) {
      for (Row slot = start_of(column); slot < start_of(column + 1); ++slot) {
        const Row point = columns_.order[slot];
        list_.slots[point] = slot;
        at_.set(slot, points[point]);
        if (point < own) own_slots_[column] = {std::min(own_slots_[column].begin, slot), slot + 1};
      }
    }
  }

  PairList finish() && {
    vector_bits() >= 256 ? list_256() : list_128();
    list_.hops.resize(hop_count_);
    list_.hops.shrink_to_fit();
    return std::move(list_);
  }

 private:
  struct Slots {
    Row begin;
    Row end;
  };

  /// A column at or after the present one. A point is `side * (edge - at)` away from it.
  struct Later {
    const Row* starts = nullptr;
    Slots own{};
    double y_side = 0;
    double y_edge = 0;
    double z_side = 0;
    double z_edge = 0;
  };

  Row start_of(std::size_t column) const { return columns_.starts[column * columns_.counts.x]; }

  ORRERY_VECTOR_LOOP ORRERY_256_BITS void list_256() { list_all(); }
  ORRERY_VECTOR_LOOP void list_128() { list_all(); }

  [[gnu::always_inline]] void list_all() {
    std::vector<Later> for_own;
    std::vector<Later> for_ghosts;
    for (std::size_t column = 0; column < own_slots_.size(); ++column) {
      if (start_of(column) == start_of(column + 1)) continue;
      find_later(static_cast<int>(column), for_own, for_ghosts);
      for (Row slot = start_of(column); slot < start_of(column + 1); ++slot) {
        const bool is_ghost = columns_.order[slot] >= own_;
        list_one(slot, is_ghost ? for_ghosts : for_own, is_ghost);
      }
    }
  }

  [[gnu::noinline]] void find_later(int column, std::vector<Later>& all,
                                    std::vector<Later>& with_own) const {
    all.clear();
    with_own.clear();
    const Point counts = columns_.counts;
    const int own_y = column % counts.y;
    const int own_z = column / counts.y;
    for (int z = own_z; z <= std::min(own_z + columns_.span, counts.z - 1); ++z) {
      const int first_y = z == own_z ? own_y : std::max(own_y - columns_.span, 0);
      for (int y = first_y; y <= std::min(own_y + columns_.span, counts.y - 1); ++y) {
        const std::size_t other = y + (counts.y * z);
        all.push_back({.starts = &columns_.starts[other * counts.x],
                       .own = own_slots_[other],
                       .y_side = 1.0 * std::clamp(y - own_y, -1, 1),
                       .y_edge = columns_.edge(1, y < own_y ? y + 1 : y),
                       .z_side = z > own_z ? 1.0 : 0.0,
                       .z_edge = columns_.edge(2, z)});
        if (own_slots_[other].end != 0) with_own.push_back(all.back());
      }
    }
  }

  /// Nothing here branches on what is near: that would be a guess for each column.
  [[gnu::always_inline]] void list_one(Row slot, std::span<const Later> later, bool is_ghost) {
    const Position at = at_.at(slot);
    Slots candidates[13];
    std::size_t columns = 0;
    for (const Later& column : later) {
      const double dy = column.y_side * (column.y_edge - at.y);
      const double dz = column.z_side * (column.z_edge - at.z);
      const double chord2 = range2_ - (dy * dy) - (dz * dz);
      const double chord = std::sqrt(std::abs(chord2));
      Slots some{column.starts[columns_.bin(0, at.x - chord)],
                 column.starts[columns_.bin(0, at.x + chord) + 1]};
      if (is_ghost)
        some = {std::max(some.begin, column.own.begin), std::min(some.end, column.own.end)};
      candidates[columns] = some;
      columns += static_cast<int>(chord2 >= 0) & static_cast<int>(some.begin < some.end);
    }

    std::size_t count = hop_count_;
    Row window = slot;
    Row covered = slot + 1;
    for (const Slots& some : std::span(candidates, columns)) {
      Row begin = some.begin;
      do {
        const unsigned unseen = ~0U << std::min(block, std::max(covered, begin) - begin);
        const unsigned wanted = (1U << std::min(block, some.end - begin)) - 1;
        const unsigned near = near_in_block(at, begin) & unseen & wanted;
        const auto skipped = static_cast<Row>(std::countr_zero(near | 1U << block));
        const auto windows = static_cast<Row>(std::bit_width(near >> skipped) + lanes - 1) / lanes;
        const Row first = near != 0 ? begin + skipped : window;
        if (first - window > UINT16_MAX || count + lanes > list_.hops.size()) [[unlikely]] {
          make_way(count, window, first);
        }
        const std::uint16_t hops[]{static_cast<std::uint16_t>(first - window), lanes, lanes, lanes};
        std::memcpy(&list_.hops[count], hops, sizeof hops);
        count += windows;
        covered = near != 0 ? first + (windows * lanes) : covered;
        window = near != 0 ? covered - lanes : window;
        begin += block;
      } while (begin < some.end);
    }
    hop_count_ = count;
    list_.ends[slot] = static_cast<std::uint32_t>(count);
  }

  /// A bit for each slot.
  [[gnu::always_inline]] unsigned near_in_block(Position at, Row begin) const {
    LaneMask bits{};
#pragma GCC unroll 4
    for (Row part = 0; part < block; part += lanes) {
      Lanes way[3];
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        std::memcpy(&way[axis], at_[axis] + begin + part, sizeof(Lanes));
        way[axis] -= at[axis];
      }
      const Lanes distance2 = (way[0] * way[0]) + (way[1] * way[1]) + (way[2] * way[2]);
      bits |= (distance2 <= range2_) & (LaneMask{1, 2, 4, 8} << part);
    }
    bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1);
    return static_cast<unsigned>(bits[0] | bits[1]);
  }

  /// A hop that is too long is made in several, by windows that hold nothing near.
  [[gnu::noinline]] void make_way(std::size_t& count, Row& window, Row first) {
    constexpr Row longest = UINT16_MAX - lanes;
    const std::size_t needed = count + ((first - window) / longest) + lanes;
    if (needed > UINT32_MAX)
      throw std::length_error("a tile has too many pairs: ask for more tiles");
    if (needed > list_.hops.size()) list_.hops.resize(2 * needed);
    for (; first - window > UINT16_MAX; window += longest) list_.hops[count++] = longest;
  }

  Columns columns_;
  SlotColumns at_;
  Row own_;
  double range2_;
  std::vector<Slots> own_slots_;  // By column: from its first that is the tile's to its last.
  PairList list_;
  std::size_t hop_count_ = 0;
};

}  // namespace

SlotColumns::SlotColumns(std::size_t slots, double padding)
    : stride_(slots + block), numbers_(std::make_unique_for_overwrite<double[]>(3 * stride_)) {
  for (int axis = 0; axis < 3; ++axis) std::fill_n((*this)[axis] + slots, block, padding);
}

std::vector<Row> order_in_columns(std::span<const Position> points, const Bounds& tile,
                                  double range) {
  return Columns(points, tile, range).order;
}

PairList PairList::of(std::span<const Position> points, Row own, const Bounds& tile, double range) {
  return Lister(points, own, tile, range).finish();
}

}  // namespace orrery::detail::particles
