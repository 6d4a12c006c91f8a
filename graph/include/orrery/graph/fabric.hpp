#pragma once

#include <orrery/graph/topology.hpp>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::graph {

/// What a sender does when a multistage network has no free circuit for it.
enum class WhenBlocked {
  retry,  ///< It is rejected, and tries the next path.
  camp    ///< It keeps what it has, and waits its turn at the blocked output.
};

/// Every link on the way from `source` to `destination` is `factor` times as slow.
struct SlowRoute {
  int source = 0;
  int destination = 0;
  double factor = 1;
};

struct NodeKill {
  int node = 0;
  std::chrono::nanoseconds time{};
};

/// A modelled network: its wiring, its speed and its faults.
struct Fabric {
  Topology topology;
  /// How long a node's port takes over each message before the first byte leaves.
  std::chrono::nanoseconds startup{1000};
  /// How long the head of a message takes over each link.
  std::chrono::nanoseconds hop{20};
  /// Of each link, in bytes a second.
  double bandwidth = 10e9;
  WhenBlocked when_blocked = WhenBlocked::retry;
  std::vector<SlowRoute> slow_routes;
  std::vector<NodeKill> kills;

  /// `bytes / bandwidth`, to the nearest nanosecond.
  std::chrono::nanoseconds transfer_time(std::size_t bytes) const;
  /// `startup + links * hop + transfer_time`: what a message takes that meets no other, and no slow
  /// link. From a node to itself it takes no time.
  std::chrono::nanoseconds message_time(int source, int destination, std::size_t bytes) const;
};

/// Reads `SHAPE[,OPTION=VALUE]...`, as in `mesh:4x6,startup=10us,bandwidth=1GB/s`; empty text is a
/// crossbar. `nodes` may be 0, which takes the count that the shape implies, or else 1. Throws
/// `std::invalid_argument`.
Fabric parse_fabric(std::string_view text, int nodes = 0);

}  // namespace orrery::graph
