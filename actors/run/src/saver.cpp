#include "saver.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/io/output_file.hpp>

#include <fmt/format.h>

#include <cstdio>

#include "checkpoint/lock.hpp"

namespace orrery::detail {

namespace fs = std::filesystem;

namespace {

void require_directory(const char* flag, const std::optional<fs::path>& path) {
  std::error_code absent;
  if (path && (path->empty() || (fs::exists(*path, absent) && !fs::is_directory(*path, absent)))) {
    throw Exit(2, fmt::format("{} {}: expected a directory", flag, path->string()));
  }
}

}  // namespace

Task<> Saver::open() {
  if (std::exchange(opened_, true)) co_return;
  require_directory("--checkpoint", options_.checkpoint);
  require_directory("--resume", options_.resume);
  if (options_.every && !is_saving()) throw Exit(2, "--every goes only with --checkpoint DIR");
  if (options_.every && *options_.every < 1) throw Exit(2, "--every has to be 1 or more");
  resuming_ = options_.resume.has_value();
  if (!is_saving()) co_return;

  co_await claim_directory();
  const Layout processes = planned_fabric() != nullptr ? Layout::on(this_node(), 1) : node_count();
  signals_ = co_await spawn_array<StopSignals>(processes);
}

Task<> Saver::claim_directory() {
  const fs::path& directory = *options_.checkpoint;
  const std::string name = directory.string();
  try {
    co_await checkpoint::lock_for_job(fs::absolute(directory));
    io::check_writable(directory / "trial");
  } catch (const std::system_error& error) {
    throw Exit(2,
               fmt::format("--checkpoint {}: cannot be written: {}", name, error.code().message()));
  } catch (const std::runtime_error& error) {
    throw Exit(2, fmt::format("--checkpoint {}: {}", name, error.what()));
  }
  std::error_code absent;
  if (resuming_ && fs::equivalent(directory, *options_.resume, absent)) {
    // So one line in a job script serves for the first run and for every later one.
    resuming_ = has_checkpoint(directory);
    if (resuming_) co_return;
    const std::string warning = fmt::format(
        "orrery: warning: {} holds no checkpoint yet, so the run starts from the beginning\n",
        name);
    std::fputs(warning.c_str(), stderr);
  } else if (has_checkpoint(directory)) {
    throw Exit(2, fmt::format("--checkpoint {0}: it holds a checkpoint, which this run would "
                              "replace; carry on with --resume {0}, or remove it",
                              name));
  }
}

std::int64_t Saver::next_save(std::int64_t step) const {
  return options_.every ? next_multiple(step, *options_.every) : INT64_MAX;
}

// A limit on CPU time is passed by one process, which need not be this one.
Task<int> Saver::signal() const {
  if (!signals_) co_return 0;
  const auto* const own = static_cast<const StopSignals*>(shard_of(signals_->handle().id).at(0));
  if (own->noted() != 0 || signals_->size() == 1) co_return own->noted();
  co_return co_await signals_->reduce(&StopSignals::noted, maximum);
}

Task<> Saver::close() {
  if (signals_) co_await signals_->destroy();
  signals_.reset();
}

}  // namespace orrery::detail
