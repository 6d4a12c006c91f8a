#pragma once

#include <orrery/node.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace orrery::detail {

/// About what it takes to file an event. On the switch, a handler may take no time at all.
inline constexpr double least_seconds_an_event = 25e-9;

/// How long a window takes on one node, as a mean over a few.
struct WindowTimes {
  double whole = 0;  ///< In seconds, with the wait for the other nodes.
  double work = 0;
  double span = 0;  ///< Of simulated time, from its start to the next one's.
};

/// Times some windows in a row.
class WindowTimer {
 public:
  static constexpr std::uint64_t windows = 16;

  /// This also ends the window before. `events` is the count so far, here and in `end_work`.
  void begin(double start, std::uint64_t events) {
    const double clock = now().count();
    if (!samples_.empty()) {
      samples_.back().whole = clock - clock_;
      samples_.back().span = start - start_;
    }
    samples_.emplace_back();
    clock_ = clock;
    start_ = start;
    events_ = events;
  }

  void end_work(std::uint64_t events) {
    samples_.back().work =
        now().count() - clock_ + (static_cast<double>(events - events_) * least_seconds_an_event);
  }

  /// Of the quicker half of the windows that have ended: the system may have interrupted others.
  WindowTimes mean() {
    const std::span ended = std::span(samples_).first(samples_.size() - 1);
    std::ranges::sort(ended, {}, &WindowTimes::whole);
    const std::span kept = ended.first(ended.size() / 2);
    const auto count = static_cast<double>(kept.size());
    WindowTimes mean;
    for (const WindowTimes& sample : kept) {
      mean.whole += sample.whole / count;
      mean.work += sample.work / count;
      mean.span += sample.span / count;
    }
    return mean;
  }

 private:
  std::vector<WindowTimes> samples_;
  double clock_ = 0;
  double start_ = 0;
  std::uint64_t events_ = 0;
};

}  // namespace orrery::detail
