#pragma once

#include <orrery/graph/fabric.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "host/futex.hpp"
#include "job.hpp"
#include "switch/links.hpp"

namespace orrery::provider {

using Moment = net::HostClock::time_point;

/// What a packet costs on a modelled network.
struct Toll {
  std::size_t bytes = 0;
  bool pays_startup = true;
};

/// A packet's way across a modelled network, as its sender works it out.
struct Timing {
  Moment head_arrives;
  net::Time transfer;
};

/// Plays one node of the switch's link model in real time.
///
/// Bytes move at full speed, and the receiver holds them back until they are due, so a sender may
/// go off and compute. Messages queue for the sender's port and for the receiver's, whose clocks
/// are here, but do not meet on the links between.
class Pacer {
 public:
  /// Throws `std::invalid_argument` if the job does not fit its fabric.
  explicit Pacer(const Job& job);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;

  /// False for this node, and for a process of another job.
  bool crosses_links(int other) const {
    return other != node_ && other >= 0 && other < fabric_.topology.node_count();
  }
  /// Books the port that leads to `destination`.
  Timing depart(int destination, Toll toll);
  /// Books the port that leads from `source`, and tells `booked` when the packet passes through it.
  void arrive(int source, Timing timing, std::function<void(Moment start, Moment end)> booked);

  /// Actions for the same moment keep their order.
  void at(Moment moment, std::function<void()> action);
  void run_what_is_due();

 private:
  /// The moment from which a port is free, given the link that it is on.
  Moment& free_at(std::map<graph::Link, Moment>& ports, graph::Link link) const;

  graph::Fabric fabric_;
  net::emulation::Links links_{fabric_};
  int node_;
  std::vector<graph::Link> route_;
  std::map<graph::Link, Moment> outputs_;
  std::map<graph::Link, Moment> inputs_;
  std::multimap<Moment, std::function<void()>> agenda_;
};

}  // namespace orrery::provider
