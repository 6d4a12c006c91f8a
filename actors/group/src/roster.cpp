#include "roster.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/graph/repertoire.hpp>
#include <orrery/node.hpp>

#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>

namespace orrery::detail {

/// What the candidates for one collective cost. Finding that out routes every message, so it is put
/// off until a candidate has a chance.
class Survey {
 public:
  Survey(std::vector<graph::Schedule> candidates, graph::Topology topology, std::vector<int> nodes)
      : candidates_(std::move(candidates)),
        topology_(std::move(topology)),
        nodes_(std::move(nodes)) {}

  /// Its position, and its time.
  std::pair<std::size_t, double> cheapest(const graph::Speed& speed, std::size_t bytes,
                                          bool whole) {
    const std::scoped_lock lock(mutex_);
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const graph::Schedule& schedule = candidates_[i];
      if (whole && schedule.goal().pieces > 1) break;
      // One with a step for each member has their square of messages, and a start-up in each step.
      const int others = schedule.goal().members - 1;
      if (schedule.steps() >= others && others * speed.startup > least) continue;
      if (!counts_[i]) counts_[i] = graph::count(schedule, topology_, nodes_);
      const double seconds = graph::predict_seconds(*counts_[i], speed, bytes);
      if (seconds >= least) continue;
      best = i;
      least = seconds;
    }
    return {best, least};
  }

 private:
  std::vector<graph::Schedule> candidates_;
  graph::Topology topology_;
  std::vector<int> nodes_;
  std::mutex mutex_;
  std::vector<std::optional<graph::Counts>> counts_{candidates_.size()};
};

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

}  // namespace

Roster::Roster(graph::Mesh mesh, const ArrayHandle& array, RankMap ranks, const graph::Speed& speed)
    : mesh_(mesh), planned_mesh_(mesh), array_(array), ranks_(std::move(ranks)), speed_(speed) {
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
  return RefAccess::make<AnyRef>(array_.address_of(ranks_.index_of(rank)));
}

std::vector<int> Roster::member_nodes() const {
  std::vector<int> nodes(mesh_.members());
  for (int rank = 0; rank < mesh_.members(); ++rank) nodes[rank] = look_up(rank).node();
  return nodes;
}

// A survey is the same for every member. So the nodes of one process, of which the switch has
// thousands, share one for as long as any needs it, and only the first lists the members' nodes.
std::shared_ptr<Survey> Roster::shared_survey(graph::Collective collective) const {
  const graph::Fabric* fabric = planned_fabric();
  const graph::Topology topology =
      fabric != nullptr ? fabric->topology : graph::Topology::crossbar(node_count());
  const Placement& placement = array_.placement;
  const auto subject =
      std::tuple(collective, planned_mesh_, topology.shape(), topology.rows(), topology.columns(),
                 topology.link_count(), topology.path_count(), placement.period, placement.nodes,
                 placement.first_node, reinterpret_cast<std::uintptr_t>(placement.function.get()),
                 ranks_.progressions);
  static std::mutex mutex;
  static std::map<std::remove_const_t<decltype(subject)>, std::weak_ptr<Survey>> known;

  const std::scoped_lock lock(mutex);
  std::shared_ptr<Survey> survey = known[subject].lock();
  if (!survey) {
    survey = std::make_shared<Survey>(graph::candidates(collective, planned_mesh_), topology,
                                      member_nodes());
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
  if (!counts) {
    counts = graph::count(all_at_once(collective, mesh_.members()),
                          graph::Topology::crossbar(node_count()), member_nodes());
  }
  return predict_seconds(*counts, speed_, bytes) < seconds ? at_once : best;
}

}  // namespace orrery::detail
