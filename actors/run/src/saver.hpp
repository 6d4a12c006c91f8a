#pragma once

#include <orrery/run_loop.hpp>

#include "stop_signals.hpp"

namespace orrery::detail {

/// A loop's checkpoint directories, and the signals that have it save.
class Saver {
 public:
  explicit Saver(RunOptions options) : options_(std::move(options)) {}

  /// Throws `Exit` if the options make no sense, or would overwrite another run's work.
  Task<> open();

  const RunOptions& options() const { return options_; }
  bool is_saving() const { return options_.checkpoint.has_value(); }
  bool is_resuming() const { return resuming_; }

  /// The first step after `step` that `--every` names.
  std::int64_t next_save(std::int64_t step) const;
  /// The signal that any process of the job has had, or 0.
  Task<int> signal() const;
  /// Lets signals end the job again. A loop that is stopped does not, so that the echoes of its
  /// signal cannot cut short the job's end.
  Task<> close();

 private:
  Task<> claim_directory();

  RunOptions options_;
  bool opened_ = false;
  bool resuming_ = false;
  std::optional<Array<StopSignals>> signals_;  ///< One on each node, or on the switch one in all.
};

/// The first multiple of `period` after `step`.
inline std::int64_t next_multiple(std::int64_t step, std::int64_t period) {
  const std::int64_t last = step - (step % period);
  return last + std::min(period, INT64_MAX - last);
}

}  // namespace orrery::detail
