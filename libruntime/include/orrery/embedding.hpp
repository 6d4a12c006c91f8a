#pragma once

// For an interpreter that has loaded Orrery as a module, and whose process is not Orrery's own.

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace orrery {

/// What the interpreter does in Orrery's place. Each part may be left out.
struct Embedding {
  /// `shm` starts each other node by executing this, since a process with threads cannot fork. It
  /// has to load the same module, and to call `serve_as_node` with the words that are added to it.
  std::vector<std::string> node_command;
  /// Node 0 calls this ten times a second while it waits in real time, as for a look at signals.
  /// What it throws ends the job, and leaves `Runtime::run`.
  std::function<void()> while_waiting;
  /// Is offered each state of a progress bar, and an empty one before and after. If it gives
  /// false, the bar goes to standard error. It must not throw.
  std::function<bool(const std::string& bar)> show_progress;
};

/// The process's. Change it only while no runtime exists.
Embedding& embedding();

/// Runs one node to its end. It ignores SIGINT, which is for node 0 to answer.
void serve_as_node(std::span<const std::string> words);

}  // namespace orrery
