#pragma once

#include <orrery/net/network.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace orrery::net::detail {

/// The ranks of an MPI communicator, on which networks run one after another. Rank 0 announces
/// each with a plan, and then all connect. A rank or a host that is lost ends every process.
class Cluster {
 public:
  using Plan = std::vector<std::byte>;

  /// Every rank of the job. The first call starts MPI, which ends with the process. Throws
  /// `std::invalid_argument`, on every rank, for a job that this program cannot run.
  static Cluster& world();
  /// The communicator that has this Fortran handle, in a program that has started MPI itself.
  static std::unique_ptr<Cluster> attach(int communicator);

  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Waits for the other ranks.
  virtual ~Cluster() = default;

  virtual int rank() const = 0;

  /// For rank 0.
  virtual void announce(const Plan& plan) = 0;
  /// For the others, which sleep meanwhile. Empty once rank 0 has no more.
  virtual std::optional<Plan> await_plan() = 0;

  /// Every rank calls this with the same options, and gets a network whose endpoint is its own.
  virtual std::unique_ptr<Network> connect(const Options& options) = 0;
};

/// Runs `node_main` on the caller's endpoint, and joins `network`.
void run_and_join(Network& network, const NodeMain& node_main);

/// Returns on rank 0 of the world. Every other rank calls `serve` for each of the first `most`
/// plans, and then exits. It keeps quiet about errors that rank 0 has too.
void stand_by(const std::function<void(Cluster&, const Cluster::Plan&)>& serve, std::size_t most);

}  // namespace orrery::net::detail
