#pragma once

#include <orrery/net/endpoint.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace orrery::net::emulation {

/// Something that may be due to happen. It belongs to what it happens to, and is due at most once.
class Event {
 public:
  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  bool is_due() const { return place_ != nowhere; }

 private:
  friend class Agenda;
  static constexpr std::size_t nowhere = SIZE_MAX;

  std::function<void()> action_;
  std::size_t place_ = nowhere;
};

/// The virtual clock, and the events to come. Those of one instant happen in the order in which
/// they were scheduled, which is what makes a run repeat.
class Agenda {
 public:
  Time now() const { return now_; }

  /// Moves the event if it is already due. `time` is not in the past.
  void schedule(Event& event, Time time, std::function<void()> action);
  /// Advances the clock to the first event and runs it. Returns false if there is none.
  bool run_next();

 private:
  struct Entry {
    Time time;
    std::uint64_t order;
    Event* event;

    bool precedes(const Entry& other) const {
      return time != other.time ? time < other.time : order < other.order;
    }
  };

  /// Puts `entry` into the heap, which has a hole at `place`.
  void fill(std::size_t place, const Entry& entry);

  // A binary heap whose events know their place, so that a moved event leaves nothing behind.
  std::vector<Entry> heap_;
  Time now_{};
  std::uint64_t scheduled_ = 0;
};

}  // namespace orrery::net::emulation
