#include "pair_list.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <bit>
#include <numeric>
#include <stdexcept>

namespace orrery::detail::particles {
namespace {

/// So many slots are looked through at a time.
constexpr Row block = 3 * lanes;

/// Points sorted into columns along x, and within those into short bins. Only columns that hold any
/// are kept, so clumps in an empty space cost no more than a fluid does.
class Columns {
 public:
  using Key = std::pair<std::int64_t, std::int64_t>;  ///< Counts along z, and along y.

  struct Column {
    /// The outer bins have no end.
    Row bin_at(double x) const {
      const double measured = (x - low) * per_length;
      const double above = measured > 0 ? measured : 0;
      return first_bin + static_cast<int>(above < last ? above : last);
    }

    Key key;
    double low = 0;
    double high = 0;
    double per_length = 0;
    double last = 0;
    Row size = 0;
    Row first_bin = 0;
    Row first_slot = 0;
  };

  /// How many columns the range crosses.
  static constexpr int span = 2;

  Columns(std::span<const Position> points, double range) : width(range * (1 + 1e-9) / span) {
    std::vector<Row> bins = find_columns(points);
    starts.assign(lay_out() + 2, 0);
    for (std::size_t i = 0; i < points.size(); ++i) {
      bins[i] = all[bins[i]].bin_at(points[i].x);
      ++starts[bins[i] + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    order.resize(points.size());
    for (Row i = 0; i < points.size(); ++i) order[starts[bins[i] + 1]++] = i;
  }

  double width;
  std::vector<Column> all;
  boost::unordered_flat_map<Key, Row> numbers;  ///< In `all`.
  std::vector<Row> by_key;                      ///< The same, in the order of the slots.
  std::vector<Row> starts;                      ///< Of each bin.
  std::vector<Row> order;

 private:
  /// Gives each point's.
  std::vector<Row> find_columns(std::span<const Position> points) {
    const auto count = [per_length = 1 / width](double at) {
      const double measured = std::clamp(at * per_length, -1e18, 1e18);
      const auto whole = static_cast<std::int64_t>(measured);
      return whole - (measured < static_cast<double>(whole) ? 1 : 0);
    };
    std::vector<Row> found(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Position at = points[i];
      const Key key{count(at.z), count(at.y)};
      const auto [entry, is_new] = numbers.try_emplace(key, static_cast<Row>(all.size()));
      if (is_new) all.push_back({key, at.x, at.x});
      Column& column = all[found[i] = entry->second];
      column.low = std::min(column.low, at.x);
      column.high = std::max(column.high, at.x);
      ++column.size;
    }
    return found;
  }

  /// Gives the number of bins.
  std::size_t lay_out() {
    by_key.resize(all.size());
    std::iota(by_key.begin(), by_key.end(), 0);
    std::ranges::sort(by_key, {}, [&](Row number) { return all[number].key; });
    Row bins = 0;
    Row slots = 0;
    for (const Row number : by_key) {
      Column& column = all[number];
      const double length = column.high - column.low + width;
      column.last = column.size;
      column.per_length = column.last / length;
      column.first_bin = std::exchange(bins, bins + column.size + 1);
      column.first_slot = std::exchange(slots, slots + column.size);
    }
    return bins;
  }
};

class Lister {
 public:
  Lister(std::span<const Position> points, Row own, double range)
      : columns_(points, range),
        at_(points.size(), SlotColumns::far_away),
        own_(own),
        range2_(range * range) {
    list_.slots.resize(points.size());
    list_.ends.resize(points.size());
    list_.hops.resize(24 * points.size());
    own_slots_.reserve(columns_.all.size());
    for (const Columns::Column& column : columns_.all) {
      Slots& own_slots = own_slots_.emplace_back(Slots{no_row, 0});
      for (Row slot = column.first_slot; slot < column.first_slot + column.size; ++slot) {
        const Row point = columns_.order[slot];
        list_.slots[point] = slot;
        at_.set(slot, points[point]);
        if (point < own) own_slots = {std::min(own_slots.begin, slot), slot + 1};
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
    Columns::Column column;
    Slots own{};
    double y_side = 0;
    double y_edge = 0;
    double z_side = 0;
    double z_edge = 0;
  };

  ORRERY_PAIR_LOOP ORRERY_256_BITS void list_256() { list_all(); }
  ORRERY_PAIR_LOOP void list_128() { list_all(); }

  [[gnu::always_inline]] void list_all() {
    std::vector<Later> for_own;
    std::vector<Later> for_ghosts;
    for (const Row number : columns_.by_key) {
      const Columns::Column& column = columns_.all[number];
      find_later(column.key, for_own, for_ghosts);
      for (Row slot = column.first_slot; slot < column.first_slot + column.size; ++slot) {
        const bool is_ghost = columns_.order[slot] >= own_;
        list_one(slot, is_ghost ? for_ghosts : for_own, is_ghost);
      }
    }
  }

  [[gnu::noinline]] void find_later(Columns::Key key, std::vector<Later>& all,
                                    std::vector<Later>& with_own) const {
    all.clear();
    with_own.clear();
    const auto edge = [&](std::int64_t count) {
      return static_cast<double>(count) * columns_.width;
    };
    for (int z = 0; z <= Columns::span; ++z) {
      for (int y = z == 0 ? 0 : -Columns::span; y <= Columns::span; ++y) {
        const auto other = columns_.numbers.find({key.first + z, key.second + y});
        if (other == columns_.numbers.end()) continue;
        all.push_back({.column = columns_.all[other->second],
                       .own = own_slots_[other->second],
                       .y_side = 1.0 * std::clamp(y, -1, 1),
                       .y_edge = edge(key.second + (y < 0 ? y + 1 : y)),
                       .z_side = z > 0 ? 1.0 : 0.0,
                       .z_edge = edge(key.first + z)});
        if (all.back().own.end != 0) with_own.push_back(all.back());
      }
    }
  }

  /// Nothing here branches on what is near: that would be a guess for each column.
  [[gnu::always_inline]] void list_one(Row slot, std::span<const Later> later, bool is_ghost) {
    const Position at = at_.at(slot);
    Slots candidates[13];
    std::size_t columns = 0;
    for (const Later& other : later) {
      const double dy = other.y_side * (other.y_edge - at.y);
      const double dz = other.z_side * (other.z_edge - at.z);
      const double chord2 = range2_ - (dy * dy) - (dz * dz);
      const double chord = std::sqrt(std::abs(chord2));
      Slots some{columns_.starts[other.column.bin_at(at.x - chord)],
                 columns_.starts[other.column.bin_at(at.x + chord) + 1]};
      if (is_ghost)
        some = {std::max(some.begin, other.own.begin), std::min(some.end, other.own.end)};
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

std::vector<Row> order_in_columns(std::span<const Position> points, double range) {
  return Columns(points, range).order;
}

PairList PairList::of(std::span<const Position> points, Row own, double range) {
  return Lister(points, own, range).finish();
}

}  // namespace orrery::detail::particles
