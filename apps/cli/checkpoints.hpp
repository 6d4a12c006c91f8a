#pragma once

// What `--checkpoint`, `--every` and `--resume` do, for every command that has them.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/node.hpp>
#include <orrery/runtime.hpp>

#include "cli/command.hpp"

namespace orrery {
class Checkpoint;
}

namespace cli {

struct CheckpointSettings {
  std::optional<std::filesystem::path> directory;
  std::optional<std::int64_t> every;
  std::optional<std::filesystem::path> resume;
};

/// `unit` is what the command calls a step.
void add_checkpoint_options(Command& command, CheckpointSettings& settings,
                            std::string_view unit = "step");

/// Thrown once a signal has ended a run and its checkpoint is on disk. It is no failure.
struct Stopped {
  Summary summary;
  int status = 0;
};

/// Saves and resumes one run. It has to be made before the runtime is.
class Checkpoints {
 public:
  /// Adds the run's state as it is now.
  using Contents = std::function<void(orrery::Checkpoint&)>;

  /// Throws an `InputError` if the settings make no sense, or would overwrite another run's work.
  Checkpoints(std::string command, CheckpointSettings settings, std::int64_t last_step);

  /// A setting that has to be the same in the run that resumes. Both texts are saved, and so can
  /// never be reworded.
  void require(std::string name, std::string value);

  /// Runs a root task that calls `resume` and `reach`, and adds `resumed_from` to its summary.
  /// Throws `Stopped`, or an `InputError` if the checkpoint is refused.
  Summary run(orrery::Runtime& runtime, const std::function<orrery::Task<Summary>()>& root) const;

  bool saving() const { return settings_.directory.has_value(); }
  bool resuming() const { return resuming_; }

  /// Restores these parts, if the run is resumed.
  orrery::Task<> resume(const Contents& contents);
  /// The step at which this run has taken up.
  std::int64_t first_step() const { return first_step_; }
  /// The frames of a GIF are not saved.
  void warn_of_film(const std::filesystem::path& film) const;

  /// The next step that the run must not pass without calling `reach`.
  std::int64_t next_pause() const;
  /// Saves if that is due, and after a signal ends the root task.
  orrery::Task<> reach(std::int64_t step, const Contents& contents);

 private:
  orrery::Checkpoint checkpoint_of(const Contents& contents);
  orrery::Task<> restore(const Contents& contents);
  std::int64_t next_save() const;
  /// Given the steps since the last pause, chooses how many the next is away.
  void adapt_stride(std::int64_t steps);
  bool should_stop() const;
  Summary reported(Summary summary) const;

  std::string command_;
  CheckpointSettings settings_;
  std::int64_t last_step_;
  std::vector<std::pair<std::string, std::string>> required_;
  bool resuming_ = false;
  std::int64_t first_step_ = 0;
  std::int64_t step_ = 0;
  std::int64_t stride_ = 1;
  orrery::Duration paused_at_{};
  std::optional<std::string> refusal_;
};

}  // namespace cli
