#pragma once

#include <orrery/net/network.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace orrery {

using net::Transport;

/// How a `Runtime` is made.
struct Options {
  int nodes = 0;    ///< 0 takes the count that the fabric or the MPI job implies, or else 1.
  int workers = 1;  ///< Threads that share a node's `parallel_for`.
  Transport transport = net::default_transport();

  std::string fabric;                    ///< The switch's network, such as "mesh:4x6,hop=1us".
  std::optional<std::uint64_t> shuffle;  ///< The seed of the switch's order of delivery.
  bool measure_time = false;  ///< The switch charges handlers the real time that they take.
  std::string link_load;      ///< An SVG file in which to draw the load on the switch's links.

  std::string trace;   ///< A file in which to record the computation graph.
  std::string replay;  ///< A trace whose order of delivery to follow, on the switch.

  /// The job fails when more than this many bytes of messages wait on one node.
  std::size_t memory_cap = 1'000'000'000;
  net::MemoryOptions memory;
  /// On `mpi`, the job fails when a host has not been heard from for this long. 0 waits for ever.
  std::chrono::seconds host_timeout = net::Options().host_timeout;

  /// Print the cause and exit with status 1 if the job has failed, but a handler keeps one of this
  /// process's nodes from ending. Otherwise `Runtime::run` waits for that handler.
  bool exit_when_stuck = false;

  /// What `orrery::arguments()` gives.
  std::vector<std::string> arguments;
};

/// An impossible flag or option. The message names it.
class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The options for a program's `main`: from the runtime's flags, then from `ORRERY_NODES` and the
/// like. Every other argument, and all after `--`, is left in `arguments`. Throws `UsageError`.
Options parse_options(int argc, const char* const* argv);

/// The runtime's flags, a line each, for a program's `--help`.
std::string options_help();

}  // namespace orrery
