#pragma once

#include <chrono>
#include <string>

namespace orrery {

/// A progress bar on standard error. A terminal sees it redrawn in place; a log gets a line for
/// each tenth of the work. Work that ends within a moment shows nothing.
class Progress {
 public:
  /// `done` is the share that an earlier run has done.
  explicit Progress(std::string label, double done = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `done` runs from 0 to 1. Cheap enough to call at every step.
  void show(double done);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  double done_before_;
  bool terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_at_ = start_;
  double drawn_ = -1;  // Negative until the bar has been drawn.
};

}  // namespace orrery
