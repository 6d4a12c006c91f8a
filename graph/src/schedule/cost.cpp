#include <orrery/graph/cost.hpp>

#include <fmt/format.h>
#include <orrery/graph/repertoire.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

namespace orrery::graph {
namespace {

/// Sums loads by key, and gives the largest sum.
class Tally {
 public:
  explicit Tally(int keys) : loads_(keys) {}

  void add(int key, std::int64_t load) {
    if (loads_[key] == 0) touched_.push_back(key);
    peak_ = std::max(peak_, loads_[key] += load);
  }

  /// Starts again, too.
  std::int64_t take_peak() {
    for (const int key : touched_) loads_[key] = 0;
    touched_.clear();
    return std::exchange(peak_, 0);
  }

 private:
  std::vector<std::int64_t> loads_;
  std::vector<int> touched_;
  std::int64_t peak_ = 0;
};

std::vector<int> placement(int members, const Topology& topology, std::span<const int> nodes) {
  std::vector<int> node_of(nodes.begin(), nodes.end());
  if (nodes.empty()) {
    node_of.resize(members);
    std::iota(node_of.begin(), node_of.end(), 0);
  }
  const auto [lowest, highest] = std::ranges::minmax(node_of);
  if (std::ssize(node_of) != members || lowest < 0 || highest >= topology.node_count()) {
    throw std::invalid_argument(fmt::format(
        "each of {} members has to be given one of the {} nodes", members, topology.node_count()));
  }
  return node_of;
}

/// What passes one way through a port in a step.
struct Traffic {
  std::int64_t messages = 0;
  std::int64_t pieces = 0;
  int largest = 0;

  void add(const Moves::Message& message) {
    ++messages;
    pieces += message.count;
    largest = std::max(largest, message.count);
  }
};

/// Out of the node with `count` members from `first` on, and into it.
std::array<Traffic, 2> traffic_of(const Schedule& schedule, int step, int first, int count) {
  Traffic out;
  Traffic in;
  Moves moves(detail::Listing{detail::Listing::none});
  std::set<int> sources;
  for (int member = first; member < first + count; ++member) {
    schedule.moves(member, step, moves);
    for (const Moves::Message& message : moves.messages()) out.add(message);
    sources.insert(moves.sources().begin(), moves.sources().end());
  }
  for (const int source : sources) {
    schedule.moves(source, step, moves);
    for (const Moves::Message& message : moves.messages()) {
      if (message.destination >= first && message.destination < first + count) in.add(message);
    }
  }
  return {out, in};
}

}  // namespace

Counts detail::estimate(const Schedule& schedule, int members_a_node) {
  constexpr int links_of_a_route = 2;
  Counts counts{.pieces = schedule.goal().pieces};
  for (int step = 0; step < schedule.steps(); ++step) {
    Traffic most;
    for (const int first : {0, schedule.goal().members - members_a_node}) {
      for (const Traffic& one : traffic_of(schedule, step, first, members_a_node)) {
        most = {std::max(most.messages, one.messages), std::max(most.pieces, one.pieces),
                std::max(most.largest, one.largest)};
      }
    }
    if (most.messages == 0) continue;
    counts.startups += 1;
    counts.volume += most.largest;
    counts.link_load += most.pieces;
    counts.turns += most.messages;
    counts.bottleneck += most.pieces;
    counts.hops += links_of_a_route;
  }
  return counts;
}

Counts count(const Schedule& schedule, const Topology& topology, std::span<const int> nodes) {
  const std::vector<int> node_of = placement(schedule.goal().members, topology, nodes);
  const int ports = std::max(1, topology.ports_per_node());
  Tally links(topology.link_count());
  Tally messages(2 * topology.node_count());  // Leaving a node, and entering it.
  Tally pieces(2 * topology.node_count());
  Moves moves(detail::Listing{detail::Listing::none});
  std::vector<Link> route;

  Counts counts{.pieces = schedule.goal().pieces};
  for (int step = 0; step < schedule.steps(); ++step) {
    int largest = 0;
    std::int64_t longest = 0;
    for (int member = 0; member < schedule.goal().members; ++member) {
      schedule.moves(member, step, moves);
      for (const Moves::Message& message : moves.messages()) {
        const int from = node_of[member];
        const int to = node_of[message.destination];
        for (const int end : {2 * from, 2 * to + 1}) {
          messages.add(end, 1);
          pieces.add(end, message.count);
        }
        topology.route(from, to, 0, route);
        for (const Link link : route) links.add(link, message.count);
        largest = std::max(largest, message.count);
        longest = std::max<std::int64_t>(longest, std::ssize(route));
      }
    }
    const std::int64_t turns = (messages.take_peak() + ports - 1) / ports;
    const std::int64_t link_load = links.take_peak();
    counts.startups += turns > 0 ? 1 : 0;
    counts.volume += largest;
    counts.link_load += link_load;
    counts.turns += turns;
    counts.bottleneck += std::max(link_load, (pieces.take_peak() + ports - 1) / ports);
    counts.hops += longest;
  }
  return counts;
}

Speed speed_of(const Fabric& fabric) {
  using Seconds = std::chrono::duration<double>;
  return {Seconds(fabric.startup).count(), 1 / fabric.bandwidth, Seconds(fabric.hop).count()};
}

double predict_seconds(const Counts& counts, const Speed& speed, std::size_t bytes) {
  const std::size_t piece = (bytes + counts.pieces - 1) / counts.pieces;
  return static_cast<double>(counts.turns) * speed.startup +
         static_cast<double>(counts.hops) * speed.per_hop +
         static_cast<double>(counts.bottleneck) * static_cast<double>(piece) * speed.per_byte;
}

std::vector<Candidate> survey(Collective collective, Mesh mesh, const Topology& topology,
                              std::span<const int> nodes) {
  std::vector<Candidate> all;
  for (const Schedule& schedule : candidates(collective, mesh)) {
    all.push_back({schedule, count(schedule, topology, nodes)});
  }
  return all;
}

std::size_t cheapest(std::span<const Candidate> candidates, const Speed& speed, std::size_t bytes) {
  const auto seconds = [&](const Candidate& it) {
    return predict_seconds(it.counts, speed, bytes);
  };
  return std::ranges::min_element(candidates, {}, seconds) - candidates.begin();
}

}  // namespace orrery::graph
