#include "cli/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <system_error>
#include <utility>

#include <orrery/checkpoint.hpp>
#include <orrery/io/output_file.hpp>

#include "cli/stop_signal.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;
using orrery::io::InputError;

/// In seconds. Open MPI allows only one between SIGTERM and SIGKILL, most of which the save needs.
constexpr double pause_period = 0.1;

/// Ends the root task early. It is caught within it, or it would fail the job.
struct Unwinding {};

orrery::Task<std::optional<Summary>> unless_unwound(orrery::Task<Summary> root) {
  try {
    co_return co_await root;
  } catch (const Unwinding&) {
    co_return std::nullopt;
  }
}

fs::path directory_in(const std::string& word) {
  std::error_code absent;
  if (word.empty() || (fs::exists(word, absent) && !fs::is_directory(word, absent))) {
    throw InputError("expected a directory");
  }
  return word;
}

void make_writable(const fs::path& directory) {
  try {
    fs::create_directories(directory);
    orrery::io::check_writable(directory / "trial");
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("--checkpoint {}: cannot be written: {}", directory.string(),
                                 error.code().message()));
  }
}

}  // namespace

void add_checkpoint_options(Command& command, CheckpointSettings& settings, std::string_view unit) {
  command.option("--checkpoint DIR", settings.directory, Reader<fs::path>(directory_in),
                 "Save the run here, and stop, on SIGTERM or Ctrl-C");
  command.option("--every N", settings.every, integer(1),
                 fmt::format("Save it also at every Nth {}", unit));
  command.option("--resume DIR", settings.resume, Reader<fs::path>(directory_in),
                 "Carry on from the checkpoint here, on any node count and transport");
}

Checkpoints::Checkpoints(std::string command, CheckpointSettings settings, std::int64_t last_step)
    : command_(std::move(command)),
      settings_(std::move(settings)),
      last_step_(last_step),
      resuming_(settings_.resume.has_value()) {
  if (!saving()) {
    if (settings_.every) throw InputError("--every goes only with --checkpoint DIR");
    return;
  }
  const fs::path& directory = *settings_.directory;
  make_writable(directory);
  std::error_code absent;
  if (resuming_ && fs::equivalent(directory, *settings_.resume, absent)) {
    // So one line in a job script serves for the first run and for every later one.
    resuming_ = orrery::has_checkpoint(directory);
  } else if (orrery::has_checkpoint(directory)) {
    throw InputError(
        fmt::format("--checkpoint {0}: it holds a checkpoint, which this run would replace; carry "
                    "on with --resume {0}, or remove it",
                    directory.string()));
  }
  defer_stop_signals();
  // A limit on the size of files is then a full disk like any other.
  std::signal(SIGXFSZ, SIG_IGN);
}

void Checkpoints::require(std::string name, std::string value) {
  required_.emplace_back(std::move(name), std::move(value));
}

Summary Checkpoints::run(orrery::Runtime& runtime,
                         const std::function<orrery::Task<Summary>()>& root) const {
  std::optional<Summary> summary = runtime.run([&] { return unless_unwound(root()); });
  if (summary) return reported(std::move(*summary));
  if (refusal_) throw InputError(*refusal_);
  const std::string directory = settings_.directory->string();
  fmt::print(stderr, "orrery: stopped by {}; carry on with --resume {}\n",
             stop_signal() == SIGINT ? "SIGINT" : "SIGTERM", directory);
  throw Stopped{reported(Summary().add("stopped_at", step_).add("checkpoint", directory)),
                128 + stop_signal()};
}

orrery::Checkpoint Checkpoints::checkpoint_of(const Contents& contents) {
  orrery::Checkpoint checkpoint("orrery " + command_);
  for (const auto& [name, value] : required_) checkpoint.require(name, value);
  checkpoint.add_variable("step", step_);
  contents(checkpoint);
  return checkpoint;
}

orrery::Task<> Checkpoints::resume(const Contents& contents) {
  if (settings_.resume) co_await restore(contents);
  if (saving()) paused_at_ = orrery::now();
}

orrery::Task<> Checkpoints::restore(const Contents& contents) {
  const std::string directory = settings_.resume->string();
  if (!resuming_) {
    warn(directory + " holds no checkpoint yet, so the run starts from the beginning");
    co_return;
  }
  try {
    const orrery::Checkpoint checkpoint = checkpoint_of(contents);
    co_await checkpoint.restore(*settings_.resume);
  } catch (const orrery::CheckpointError& error) {
    refusal_ = error.what();
  }
  if (!refusal_ && step_ > last_step_) {
    refusal_ = fmt::format("--resume {}: the checkpoint is at {}, but this run ends at {}",
                           directory, step_, last_step_);
  }
  if (refusal_) throw Unwinding{};
  first_step_ = step_;
}

void Checkpoints::warn_of_film(const fs::path& film) const {
  if (first_step_ > 0) warn(fmt::format("{} will start at step {}", film.string(), first_step_));
}

std::int64_t Checkpoints::next_pause() const {
  return saving() ? std::min(next_save(), step_ + stride_) : INT64_MAX;
}

std::int64_t Checkpoints::next_save() const {
  return settings_.every ? step_ - (step_ % *settings_.every) + *settings_.every : INT64_MAX;
}

orrery::Task<> Checkpoints::reach(std::int64_t step, const Contents& contents) {
  if (!saving()) co_return;
  const bool due = step >= next_save();
  adapt_stride(step - std::exchange(step_, step));
  if (!due && !should_stop()) co_return;
  const orrery::Checkpoint checkpoint = checkpoint_of(contents);
  co_await checkpoint.save(*settings_.directory);
  if (should_stop()) throw Unwinding{};
  paused_at_ = orrery::now();
}

// By the runtime's clock, so that a replay, or a run on the switch, pauses at the same steps.
void Checkpoints::adapt_stride(std::int64_t steps) {
  const orrery::Duration now = orrery::now();
  const orrery::Duration taken = now - std::exchange(paused_at_, now);
  const double fitting = static_cast<double>(steps) * pause_period / std::max(taken.count(), 1e-9);
  stride_ = std::llround(std::clamp(fitting, 1.0, std::min(4 * static_cast<double>(stride_), 1e9)));
}

bool Checkpoints::should_stop() const { return stop_signal() != 0 && step_ < last_step_; }

Summary Checkpoints::reported(Summary summary) const {
  if (settings_.resume) summary.add("resumed_from", first_step_);
  return summary;
}

}  // namespace cli
