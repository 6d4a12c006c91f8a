#pragma once

#include <orrery/detail/process/wait.hpp>
#include <orrery/event_id.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <span>
#include <vector>

namespace orrery::detail {

/// Steps by time, then by priority, and then as they were added.
///
/// Many models have only a handful at a time. Those are kept sorted, which costs half of what a
/// heap does, and the heap takes what does not fit.
class LaterSteps {
 public:
  LaterSteps() { few_[0] = {bits_of(earliest_), UINT64_MAX, nullptr}; }

  void add(Step& step, double time, Priority priority) {
    const Entry entry{bits_of(time), order_of(priority.level()) | added_++, &step};
    step.lane = Step::Lane::later;
    earliest_ = std::min(earliest_, time);
    if (count_ == most_few) return add_to_many(entry);
    step.slot = among_few;
    Entry* place = &few_[++count_];
    for (; place[-1].time < entry.time; --place) *place = place[-1];
    for (; place[-1].precedes(entry); --place) *place = place[-1];
    *place = entry;
  }

  void remove(const Step& step) {
    if (step.slot == among_few) {
      const std::span own(&few_[1], count_--);
      std::shift_left(std::ranges::find(own, &step, &Entry::step), own.end(), 1);
    } else {
      erase(step.slot);
    }
    note_earliest();
  }

  /// Infinite if there is none.
  double earliest() const { return earliest_; }
  /// Whether the first has a priority above 0.
  bool can_wait() const { return first().order >= order_of(1); }

  Step* take() {
    Step* const step = first().step;
    if (step->slot == among_few) {
      --count_;
    } else {
      erase(0);
    }
    note_earliest();
    step->lane = Step::Lane::none;
    return step;
  }

 private:
  static constexpr std::size_t most_few = 20;
  static constexpr std::uint32_t among_few = UINT32_MAX;

  struct Entry {
    /// Without a branch, which could not be predicted.
    bool precedes(const Entry& other) const {
      return time < other.time + (order < other.order ? 1 : 0);
    }

    std::uint64_t time;  ///< Its bits, which rise as it does.
    std::uint64_t order;
    Step* step;
  };

  static std::uint64_t bits_of(double time) { return std::bit_cast<std::uint64_t>(time); }
  static std::uint64_t order_of(int priority) {
    return static_cast<std::uint64_t>(priority + Priority::limit) << 57U;
  }

  const Entry& first() const {
    const Entry& near = few_[count_];
    return many_.empty() || near.precedes(many_.front()) ? near : many_.front();
  }

  void note_earliest() { earliest_ = std::bit_cast<double>(first().time); }

  [[gnu::noinline]] void add_to_many(const Entry entry) {
    many_.emplace_back();
    rise(many_.size() - 1, entry);
  }

  void put(std::size_t slot, const Entry entry) {
    many_[slot] = entry;
    entry.step->slot = static_cast<std::uint32_t>(slot);
  }

  void rise(std::size_t slot, const Entry entry) {
    for (; slot > 0 && entry.precedes(many_[(slot - 1) / 2]); slot = (slot - 1) / 2) {
      put(slot, many_[(slot - 1) / 2]);
    }
    put(slot, entry);
  }

  /// The gap sinks to the bottom, and the last entry rises from there.
  [[gnu::noinline]] void erase(std::size_t slot) {
    const std::size_t last = many_.size() - 1;
    for (std::size_t child = (2 * slot) + 1; child < last; child = (2 * slot) + 1) {
      child += many_[child + 1].precedes(many_[child]) ? 1 : 0;
      put(std::exchange(slot, child), many_[child]);
    }
    if (slot != last) rise(slot, many_[last]);
    many_.pop_back();
  }

  double earliest_ = std::numeric_limits<double>::infinity();
  /// From one that never comes, at 0, to the first, at `count_`.
  std::array<Entry, most_few + 1> few_{};
  std::size_t count_ = 0;
  std::vector<Entry> many_;  ///< A heap.
  std::uint64_t added_ = 0;
};

/// A model's steps in the order of time. At one time, starts and interrupts come first, and the
/// others by priority and then as they were added. Most are for the present, and need no sorting.
class StepQueue {
 public:
  void add_urgent(Step& step) { urgent_.push(step, Step::Lane::urgent); }
  void add_ready(Step& step) { ready_.push(step, Step::Lane::ready); }

  void add(Step& step, double now, double time, Priority priority) {
    if (time == now && priority.level() == 0) return add_ready(step);
    later_.add(step, time, priority);
  }

  /// For a step that is here once at most.
  void remove(Step& step) {
    if (step.lane == Step::Lane::none) return;
    if (step.lane == Step::Lane::later) {
      later_.remove(step);
    } else {
      (step.lane == Step::Lane::urgent ? urgent_ : ready_).remove(step);
    }
    step.lane = Step::Lane::none;
  }

  /// For one that may be ready several times over.
  void remove_all(Step& step) { ready_.remove_all(step); }

  /// Infinite if there is none.
  double next_time(double now) const {
    return urgent_.has_more() || ready_.has_more() ? now : later_.earliest();
  }

  /// Null if no more are due.
  Step* take_due(double now) {
    if (urgent_.has_more()) return urgent_.pop();
    const bool is_due = later_.earliest() == now;
    if ((!is_due || later_.can_wait()) && ready_.has_more()) return ready_.pop();
    return is_due ? later_.take() : nullptr;
  }

  // For when none is due.
  double earliest_later() const { return later_.earliest(); }
  Step* take_later() { return later_.take(); }

  bool take_if_next(const Step& step, double now) {
    const bool is_next = step.lane == Step::Lane::ready && ready_.front() == &step &&
                         !urgent_.has_more() && later_.earliest() != now;
    if (is_next) ready_.pop();
    return is_next;
  }

 private:
  /// First in, first out. A step that is removed leaves a null, but never at the front.
  class Line {
   public:
    bool has_more() const { return next_ != end_; }
    const Step* front() const { return steps_[next_]; }

    void push(Step& step, Step::Lane lane) {
      if (end_ == room_) [[unlikely]] {
        grow();
      }
      step.lane = lane;
      step.slot = end_;
      steps_[end_++] = &step;
    }

    Step* pop() {
      Step* const step = steps_[next_++];
      step->lane = Step::Lane::none;
      pass_nulls();
      return step;
    }

    void remove(const Step& step) {
      steps_[step.slot] = nullptr;
      pass_nulls();
    }

    void remove_all(Step& step) {
      std::replace(steps_.begin() + next_, steps_.begin() + end_, &step,
                   static_cast<Step*>(nullptr));
      pass_nulls();
    }

   private:
    void pass_nulls() {
      while (next_ != end_ && steps_[next_] == nullptr) ++next_;
      if (next_ == end_) next_ = end_ = 0;
    }

    [[gnu::noinline]] void grow() {
      steps_.resize(std::max<std::size_t>(4, 2 * steps_.size()));
      room_ = static_cast<std::uint32_t>(steps_.size());
    }

    std::vector<Step*> steps_;
    std::uint32_t room_ = 0;
    std::uint32_t next_ = 0;
    std::uint32_t end_ = 0;
  };

  Line urgent_;
  Line ready_;
  LaterSteps later_;
};

}  // namespace orrery::detail
