#include "timeline/calendar.hpp"

#include <utility>

namespace orrery::detail {

void Calendar::extend(unsigned level, unsigned digit) {
  if (spare_ == nullptr) spare_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  Bucket& bucket = buckets_[level][digit];
  Chunk* const chunk = std::exchange(spare_, spare_->next);
  chunk->next = std::exchange(bucket.chunk, chunk);
  bucket.room = chunk_events;
  levels_in_use_ |= 1U << level;
  digits_in_use_[level] |= std::uint64_t{1} << digit;
}

double Calendar::earliest() const {
  if (levels_in_use_ == 0) return never;
  const int level = std::countr_zero(levels_in_use_);
  return buckets_[level][std::countr_zero(digits_in_use_[level])].earliest;
}

template <std::invocable<const Pending&> Take>
void Calendar::drain_first(Take take) {
  const unsigned level = std::countr_zero(levels_in_use_);
  const unsigned digit = std::countr_zero(digits_in_use_[level]);
  digits_in_use_[level] &= digits_in_use_[level] - 1;
  if (digits_in_use_[level] == 0) levels_in_use_ &= levels_in_use_ - 1;
  const unsigned shift = level * digit_bits;
  cursor_ = ((cursor_ >> shift) / radix * radix + digit) << shift;

  Bucket bucket = std::exchange(buckets_[level][digit], {});
  while (bucket.chunk != nullptr) {
    Chunk* const chunk = std::exchange(bucket.chunk, bucket.chunk->next);
    const std::size_t count = chunk_events - std::exchange(bucket.room, 0);
    for (const Pending& event : std::span(chunk->events).first(count)) take(event);
    chunk->next = std::exchange(spare_, chunk);
  }
}

void Calendar::take_before(double time, std::vector<Pending>& taken) {
  while (earliest() < time) {
    drain_first([&](const Pending& event) {
      if (event.time < time) {
        taken.push_back(event);
      } else {
        add(event);
      }
    });
  }
}

void Calendar::take_all(std::vector<Pending>& taken) {
  const std::uint64_t cursor = cursor_;
  while (levels_in_use_ != 0) drain_first([&](const Pending& event) { taken.push_back(event); });
  cursor_ = cursor;
}

}  // namespace orrery::detail
