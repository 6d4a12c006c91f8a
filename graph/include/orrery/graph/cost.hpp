#pragma once

#include <orrery/graph/fabric.hpp>
#include <orrery/graph/schedule.hpp>
#include <orrery/graph/topology.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace orrery::graph {

/// What a schedule asks of a network. Each figure is a sum over the steps; loads are in pieces.
struct Counts {
  int pieces = 1;               ///< To a block.
  std::int64_t startups = 0;    ///< S: the steps in which anything is sent.
  std::int64_t volume = 0;      ///< V: the largest message.
  std::int64_t link_load = 0;   ///< L: the load of the busiest link.
  std::int64_t turns = 0;       ///< The most messages that one port sends, or receives.
  std::int64_t bottleneck = 0;  ///< The load of the busiest link or port.
  std::int64_t hops = 0;        ///< The longest route.
};

/// Routes every message of a schedule. Member i is on node `nodes[i]`, or without `nodes` on node
/// i. Throws `std::invalid_argument` if that is no node of the topology.
Counts count(const Schedule& schedule, const Topology& topology, std::span<const int> nodes = {});

namespace detail {

/// Nearly what `count` gives on a crossbar, with so many members in a row on each node. It follows
/// only those of the first node and the last, where the repertoire's schedules are busiest.
Counts estimate(const Schedule& schedule, int members_a_node);

}  // namespace detail

/// A network's speed, in seconds.
struct Speed {
  double startup = 0;
  double per_byte = 0;
  double per_hop = 0;
};

Speed speed_of(const Fabric& fabric);

/// The time of a schedule whose steps follow one another, for blocks of `bytes`.
double predict_seconds(const Counts& counts, const Speed& speed, std::size_t bytes);

struct Candidate {
  Schedule schedule;
  Counts counts;
};

/// The schedules of `candidates(collective, mesh)`, each with its counts.
std::vector<Candidate> survey(Collective collective, Mesh mesh, const Topology& topology,
                              std::span<const int> nodes = {});

/// The position of the candidate with the least predicted time, and the first of them in a tie.
std::size_t cheapest(std::span<const Candidate> candidates, const Speed& speed, std::size_t bytes);

}  // namespace orrery::graph
