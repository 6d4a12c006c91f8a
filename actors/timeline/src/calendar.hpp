#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "event_chunk_pool.hpp"

namespace orrery::detail {

/// A node's future events, sorted no further than it takes to find those of the next window.
///
/// It is a radix heap over ticks of one lookahead. An event lies at the level of the highest digit
/// in which its tick differs from the cursor, in the bucket of that digit, and drops a level when
/// the cursor reaches its bucket. So it is written a few times at most, always in sequence, and an
/// empty stretch costs nothing however long it is. Without a lookahead, every double is a tick.
class Calendar {
 public:
  Calendar(EventChunkPool& pool, double tick)
      : pool_(pool), first_tick_(tick), tick_(tick), ticks_per_unit_(tick > 0 ? 1 / tick : 0) {}

  double tick() const { return tick_; }
  std::size_t size() const { return size_; }

  void add(const Pending& event) {
    ++size_;
    file(event);
  }

  void add_all(std::span<const Pending> events) { add_each(events, std::identity()); }
  void add_all(std::span<const Pending* const> events) {
    add_each(events, [](const Pending* event) -> const Pending& { return *event; });
  }

  /// From now on the buckets of single ticks keep a chunk while they are empty. With a few events
  /// a tick, nothing can predict which of them has to fetch one.
  void keep_chunks() { keeps_chunks_ = true; }

  /// `never` if it is empty.
  double earliest() const {
    if (levels_in_use_ == 0) return never;
    const int level = std::countr_zero(levels_in_use_);
    return buckets_[level][first_digit(level)].earliest;
  }

  /// Up to rounding. To take the events before such a time is cheapest.
  double end_of_tick(double time) const { return static_cast<double>(tick_of(time) + 1) * tick_; }

  // These take events out in no particular order.

  void take_before(double time, std::invocable<const Pending&> auto take) {
    std::size_t taken = 0;
    std::size_t put_back = 0;
    while (earliest() < time) {
      pool_.drain(take_first(), [&](const Pending& event) {
        if (event.time < time) {
          take(event);
          ++taken;
        } else {
          file(event);
          ++put_back;
        }
      });
      if (keeps_chunks_) pool_.prepare(buckets_[0][cursor_ % radix].events);
    }
    size_ -= taken;
    waste_ = std::max(waste_ + put_back, levels * taken) - (levels * taken);
  }

  void take_all(std::vector<Pending>& taken) {
    const std::uint64_t cursor = cursor_;
    taken.reserve(taken.size() + size_);
    while (levels_in_use_ != 0) {
      pool_.drain(take_first(), [&](const Pending& event) { taken.push_back(event); });
    }
    cursor_ = cursor;
    size_ = 0;
  }

  /// A window that is much shorter than a tick passes over the same events again and again. Once
  /// that has cost more than to file them all anew, this changes the tick; and back, once windows
  /// are as long as the first tick.
  void suit_windows_of(double length) {
    const bool wasteful = waste_ > (2 * size_) + 1024 && (length < tick_ / 2 || length > 2 * tick_);
    if (length == tick_ || length <= 0 || (!wasteful && length != first_tick_)) return;
    std::vector<Pending> all;
    take_all(all);
    tick_ = length;
    ticks_per_unit_ = 1 / length;
    cursor_ = waste_ = 0;
    for (const Pending& event : all) add(event);
  }

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned radix = 1U << digit_bits;
  static constexpr unsigned levels = 11;
  static constexpr double last_tick = 0x1p62;

  struct Bucket {
    EventChunkPool::Pile events;
    double earliest = never;
  };

  /// Gives its level's bit, for `levels_in_use_`.
  [[gnu::always_inline]] unsigned put(const Pending& event, std::uint64_t cursor) {
    const std::uint64_t tick = std::max(cursor, tick_of(event.time));
    const unsigned level = (63U - std::countl_zero((tick ^ cursor) | 1U)) / digit_bits;
    const unsigned digit = (tick >> (level * digit_bits)) % radix;
    Bucket& bucket = buckets_[level][digit];
    bucket.earliest = std::min(bucket.earliest, event.time);
    digits_in_use_[level] |= std::uint64_t{1} << digit;
    pool_.add(bucket.events, event);
    return 1U << level;
  }

  void file(const Pending& event) { levels_in_use_ |= put(event, cursor_); }

  void add_each(auto entries, auto event_of) {
    const std::uint64_t cursor = cursor_;
    unsigned in_use = levels_in_use_;
    for (const auto& entry : entries) in_use |= put(event_of(entry), cursor);
    levels_in_use_ = in_use;
    size_ += entries.size();
  }

  std::uint64_t tick_of(double time) const {
    if (first_tick_ == 0) return std::bit_cast<std::uint64_t>(std::abs(time));
    const double ticks = time * ticks_per_unit_;
    return static_cast<std::int64_t>(ticks < last_tick ? ticks : last_tick);
  }

  /// Of a level that is in use. The remainder tells g++ that it has one.
  unsigned first_digit(unsigned level) const {
    return static_cast<unsigned>(std::countr_zero(digits_in_use_[level])) % radix;
  }

  /// Empties the first bucket, and moves the cursor to its start.
  EventChunkPool::Pile take_first() {
    const unsigned level = std::countr_zero(levels_in_use_);
    const unsigned digit = first_digit(level);
    digits_in_use_[level] &= digits_in_use_[level] - 1;
    if (digits_in_use_[level] == 0) levels_in_use_ &= levels_in_use_ - 1;
    const unsigned shift = level * digit_bits;
    cursor_ = (((cursor_ >> shift) / radix * radix) + digit) << shift;
    return std::exchange(buckets_[level][digit], {}).events;
  }

  EventChunkPool& pool_;
  double first_tick_;
  double tick_;
  double ticks_per_unit_;
  std::uint64_t cursor_ = 0;
  std::size_t size_ = 0;
  std::size_t waste_ =
      0;  ///< Events put back, beyond the drop through the levels that each is due.
  bool keeps_chunks_ = false;
  unsigned levels_in_use_ = 0;
  std::array<std::uint64_t, levels> digits_in_use_{};
  std::array<std::array<Bucket, radix>, levels> buckets_{};
};

}  // namespace orrery::detail
