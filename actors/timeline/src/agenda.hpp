#pragma once

#include <algorithm>
#include <vector>

#include "calendar.hpp"

namespace orrery::detail {

/// The events of one window, in an order that is right for each element.
///
/// Within a window no element can affect another. So events are dealt into lanes by the low bits of
/// their element's index, and sorted only within a lane, which seldom holds more than a few. A
/// large window is first split into parts, each of which fits in the cache with its elements.
class Agenda {
 public:
  explicit Agenda(EventChunkPool& pool) : pool_(pool) {}

  /// Takes the events before `end`. The agenda has to be empty.
  void open(Calendar& calendar, double end, std::size_t elements);

  /// Null once there are no more. Valid until the agenda changes.
  const Pending* first() {
    if (added_.empty()) [[likely]] {
      return position_ < count_ || sort_next_part() ? &sorted_[position_] : nullptr;
    }
    const Pending& added = added_.front();
    const bool waits = position_ < count_ && lane_of(sorted_[position_]) == lane_of(added) &&
                       Later{}(added, sorted_[position_]);
    return waits ? &sorted_[position_] : &added;
  }

  /// Takes out what `first` has given.
  Pending take(const Pending* first) {
    const Pending event = *first;
    if (first != added_.data()) [[likely]] {
      ++position_;
    } else {
      std::ranges::pop_heap(added_, Later{});
      added_.pop_back();
    }
    return event;
  }

  /// For the element of the last event that was taken.
  void add(const Pending& event);
  /// No event is left for that element, which is `target`, before the time that this gives.
  double next_time_for(std::uint32_t target) const {
    const bool has_more =
        position_ < count_ && lane_of(sorted_[position_]) == (target & lane_mask_);
    return std::min(has_more ? sorted_[position_].time : never,
                    added_.empty() ? never : added_.front().time);
  }

 private:
  std::uint32_t lane_of(const Pending& event) const { return event.target & lane_mask_; }
  void split_into_parts();
  bool sort_next_part();
  /// It takes a bit for each lane that has several events.
  void sort_few(std::uint64_t shared_lanes);
  void sort();

  EventChunkPool& pool_;
  std::size_t elements_ = 0;
  std::vector<EventChunkPool::Pile> parts_;  ///< Those that are still to come, the next one last.
  std::vector<Pending> unsorted_;

  std::uint32_t lane_mask_ = 0;
  std::vector<std::size_t> lane_ends_;
  std::vector<Pending> sorted_;  ///< It holds `count_`, and may be longer.
  std::size_t count_ = 0;
  std::size_t position_ = 0;
  std::vector<Pending> added_;  ///< A heap. They are all of the current lane.
};

}  // namespace orrery::detail
