#pragma once

#include <orrery/net/endpoint.hpp>
#include <orrery/net/switch_report.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace orrery::net {

enum class Transport {
  threads,         ///< A node is a thread.
  shm,             ///< A node is a process, forked from the caller.
  mpi,             ///< A node is a rank of an MPI job.
  emulated_switch  ///< A node is part of a deterministic simulation, in virtual time.
};

/// `mpi` in a process that `mpirun` or `srun` has started, and otherwise `threads`.
Transport default_transport();

/// The memory that the nodes of a host share. A page of it costs nothing until it is used.
struct MemoryOptions {
  /// The most that all rings together may take.
  std::size_t ring_budget = std::size_t{256} << 20;
  /// The payload that a ring holds: a power of two, from 1 KiB to 1 GiB. A message of up to a
  /// quarter of it is written in place. 0 takes the most that the budget allows, up to 1 MiB.
  std::size_t ring_bytes = 0;
  /// Room for buffers that pass without a copy. Beyond it they come from the heap.
  std::size_t pool_bytes = std::size_t{4} << 30;
};

/// How a network is made.
struct Options {
  int nodes = 0;  ///< 0 takes the count that the fabric or the MPI job implies, or else 1.
  Transport transport = default_transport();
  /// The switch's network, as `graph::parse_fabric` reads it.
  std::string fabric;
  /// Makes the switch delay messages at random, within the rules of delivery, from this seed.
  std::optional<std::uint64_t> shuffle;
  /// Called at most once, on another thread of the starting process, if the job has failed and
  /// node 0 has not come back to its endpoint within two seconds, or a node that is a thread has
  /// not ended by then. It may end the process.
  std::function<void(const std::string& cause)> on_unnoticed_failure;
  MemoryOptions memory;
  /// On `mpi`, the job fails when a host has not been heard from for this long. 0 waits for ever.
  std::chrono::seconds host_timeout{10};
  /// What a failure on the switch names as needed to repeat it, besides the switch's own flags.
  std::string other_repeat_flags;
};

/// What a node does, from start to end. An exception that leaves it fails the job.
using NodeMain = std::function<void(Endpoint&)>;

/// A running set of nodes, of which the caller is node 0.
class Network {
 public:
  /// Starts `node_main` on every node but 0. Throws `std::invalid_argument` for options that make
  /// no sense, and `std::runtime_error` where the host cannot provide them. On `mpi` every rank
  /// calls it, and all but the first run `node_main` and then exit instead of returning.
  static std::unique_ptr<Network> start(const Options& options, const NodeMain& node_main);

  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  /// Without a `join`, fails the job and ends the other nodes.
  virtual ~Network() = default;

  /// Node 0's endpoint.
  virtual Endpoint& endpoint() = 0;

  /// Sends what is left of node 0's backlog and waits for every other node to return. Throws
  /// `JobFailed` if the job has failed.
  virtual void join() = 0;

  /// What the switch has carried so far. Empty on a real network.
  virtual std::optional<SwitchReport> report() const { return std::nullopt; }
};

/// Runs `node_main` on every node, 0 included, and waits for them all. On `mpi` every rank calls
/// it, and it returns on each.
void launch(const Options& options, const NodeMain& node_main);

}  // namespace orrery::net
