#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "timeline/pending.hpp"

namespace orrery::detail {

/// A node's future events, sorted no further than it takes to find those of the next window.
///
/// It is a radix heap over ticks of one lookahead. An event lies at the level of the highest digit
/// in which its tick differs from the cursor, in the bucket of that digit, and drops a level when
/// the cursor reaches its bucket. So it is written a few times at most, always in sequence, and an
/// empty stretch costs nothing however long it is.
class Calendar {
 public:
  explicit Calendar(double tick) : ticks_per_unit_(1 / tick) {}

  void add(const Pending& event) {
    const double ticks = event.time * ticks_per_unit_;
    const std::uint64_t tick = std::max<std::uint64_t>(
        cursor_, static_cast<std::int64_t>(ticks < last_tick ? ticks : last_tick));
    const unsigned level = (63U - std::countl_zero((tick ^ cursor_) | 1U)) / digit_bits;
    const unsigned digit = (tick >> (level * digit_bits)) % radix;
    Bucket& bucket = buckets_[level][digit];
    if (bucket.room == 0) extend(level, digit);
    bucket.chunk->events[chunk_events - bucket.room--] = event;
    bucket.earliest = std::min(bucket.earliest, event.time);
  }

  /// `never` if it is empty.
  double earliest() const;

  /// These move events to the end of `taken`, in no particular order.
  void take_before(double time, std::vector<Pending>& taken);
  void take_all(std::vector<Pending>& taken);

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned radix = 1U << digit_bits;
  static constexpr unsigned levels = 11;
  static constexpr double last_tick = 0x1p62;
  static constexpr std::size_t chunk_events = 127;

  struct Chunk {
    std::array<Pending, chunk_events> events;
    Chunk* next = nullptr;
  };

  struct Bucket {
    Chunk* chunk = nullptr;  ///< The newest. Those after it are full.
    std::size_t room = 0;
    double earliest = never;
  };

  void extend(unsigned level, unsigned digit);
  /// Shows `take` the events of the first bucket, which has been emptied by then.
  template <std::invocable<const Pending&> Take>
  void drain_first(Take take);

  double ticks_per_unit_;
  std::uint64_t cursor_ = 0;
  unsigned levels_in_use_ = 0;
  std::array<std::uint64_t, levels> digits_in_use_{};
  std::array<std::array<Bucket, radix>, levels> buckets_{};
  std::vector<std::unique_ptr<Chunk>> chunks_;
  Chunk* spare_ = nullptr;
};

}  // namespace orrery::detail
