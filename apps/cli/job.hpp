#pragma once

#include <functional>

#include <orrery/runtime.hpp>

#include "cli/command.hpp"

namespace cli {

/// Thrown once a signal has ended a run and its checkpoint is on disk. It is no failure.
struct Stopped {
  Summary summary;
  int status = 0;
};

/// Gives `work` the runtime that the command line asked for, and then prints its warnings. On the
/// switch, the summary gains `virtual_seconds`, `messages`, `bytes` and `busiest_links`, and a
/// failure names the flags that repeat it.
Summary run_job(const Invocation& invocation, const std::function<Summary(orrery::Runtime&)>& work);

}  // namespace cli
