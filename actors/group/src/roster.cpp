#include "roster.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/graph/repertoire.hpp>
#include <orrery/node.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <tuple>

namespace orrery::detail {

namespace {

/// Every member sends straight to every other, in one step.
graph::Schedule all_at_once(graph::Collective collective, int members) {
  const auto rule = [=](int member, int /*step*/, graph::Moves& moves) {
    for (int distance = 1; distance < members; ++distance) {
      const int peer = (member + distance) % members;
      const int index = collective == graph::Collective::complete_exchange ? peer : 0;
      moves.send(peer, graph::Block{member, index});
      moves.receive((member + members - distance) % members);
    }
  };
  return {"at-once", {collective, members}, 1, rule};
}

graph::Topology planned_topology() {
  const graph::Fabric* fabric = planned_fabric();
  return fabric != nullptr ? fabric->topology : graph::Topology::crossbar(node_count());
}

}  // namespace

Roster::Roster(graph::Mesh mesh, const ArrayHandle& array, RankMap ranks, const graph::Speed& speed,
               std::unique_ptr<RankDirectory> directory)
    : mesh_(mesh),
      planned_mesh_(mesh),
      array_(array),
      ranks_(std::move(ranks)),
      directory_(std::move(directory)),
      speed_(speed) {
  const graph::Fabric* fabric = planned_fabric();
  if (fabric != nullptr && mesh.rows == 1 && mesh.members() == node_count()) {
    planned_mesh_ = {fabric->topology.rows(), fabric->topology.columns()};
  }
}

graph::Schedule Roster::candidate(graph::Collective collective, int root,
                                  std::size_t position) const {
  if (position == at_once) return all_at_once(collective, mesh_.members());
  return graph::candidates(collective, planned_mesh_, root).at(position);
}

AnyRef Roster::look_up(int rank) const {
  return RefAccess::make<AnyRef>(array_.address_of(index_of(rank)));
}

// To route every message is work for the whole group. The switch does it once for all its nodes,
// but each of many processes would do it again.
Survey::Counter Roster::counter() const {
  if (directory_ || (planned_fabric() == nullptr && node_count() > few_nodes)) {
    const int nodes = array_.placement.nodes;
    return [crowd = (mesh_.members() + nodes - 1) / nodes](const graph::Schedule& schedule) {
      return graph::detail::estimate(schedule, crowd);
    };
  }
  std::vector<int> nodes(mesh_.members());
  for (int rank = 0; rank < mesh_.members(); ++rank) nodes[rank] = look_up(rank).node();
  return [topology = planned_topology(), nodes](const graph::Schedule& schedule) {
    return graph::count(schedule, topology, nodes);
  };
}

// A survey is the same for every member. So the nodes of one process, of which the switch has
// thousands, share one for as long as any needs it, and only the first lists the members' nodes.
std::shared_ptr<Survey> Roster::shared_survey(graph::Collective collective) const {
  const graph::Topology topology = planned_topology();
  const Placement& placement = array_.placement;
  const auto subject =
      std::tuple(collective, planned_mesh_, topology.shape(), topology.rows(), topology.columns(),
                 topology.link_count(), topology.path_count(), placement.period, placement.nodes,
                 placement.first_node, reinterpret_cast<std::uintptr_t>(placement.function.get()),
                 ranks_.progressions, planned_fabric() != nullptr);
  static std::mutex mutex;
  static std::map<std::remove_const_t<decltype(subject)>, std::weak_ptr<Survey>> known;

  const std::scoped_lock lock(mutex);
  std::shared_ptr<Survey> survey = known[subject].lock();
  if (!survey) {
    survey = std::make_shared<Survey>(graph::candidates(collective, planned_mesh_), counter(),
                                      std::max(1, topology.ports_per_node()));
    known[subject] = survey;
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  }
  return survey;
}

// On a real network a step has a cost of its own only where nodes take turns on the cores.
bool Roster::can_go_at_once(graph::Collective collective) const {
  using enum graph::Collective;
  constexpr int most_members = 16;
  return planned_fabric() == nullptr && speed_.per_hop > 0 && mesh_.members() <= most_members &&
         (collective == all_to_all_broadcast || collective == complete_exchange ||
          collective == all_reduce);
}

std::size_t Roster::pick(graph::Collective collective, std::size_t bytes, bool whole) {
  std::shared_ptr<Survey>& survey = surveys_.at(static_cast<std::size_t>(collective));
  if (!survey) survey = shared_survey(collective);
  const auto [best, seconds] = survey->cheapest(speed_, bytes, whole);
  if (!can_go_at_once(collective)) return best;

  std::optional<graph::Counts>& counts = counts_at_once_.at(static_cast<std::size_t>(collective));
  if (!counts) counts = counter()(all_at_once(collective, mesh_.members()));
  return predict_seconds(*counts, speed_, bytes) < seconds ? at_once : best;
}

}  // namespace orrery::detail
