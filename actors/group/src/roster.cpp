#include "roster.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/graph/repertoire.hpp>
#include <orrery/node.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

namespace orrery::detail {
namespace {

using Survey = std::vector<graph::Candidate>;

/// A survey routes every message of every candidate, and is the same for every member. So the nodes
/// of one process, of which the switch has thousands, share one for as long as any needs it.
std::shared_ptr<const Survey> shared_survey(graph::Collective collective, graph::Mesh mesh,
                                            const graph::Topology& topology,
                                            const std::vector<int>& nodes) {
  const auto subject =
      std::tuple(collective, mesh, topology.shape(), topology.rows(), topology.columns(),
                 topology.link_count(), topology.path_count(), nodes);
  static std::mutex mutex;
  static std::map<std::remove_const_t<decltype(subject)>, std::weak_ptr<const Survey>> known;

  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Survey> survey = known[subject].lock();
  if (!survey) {
    survey = std::make_shared<Survey>(graph::survey(collective, mesh, topology, nodes));
    known[subject] = survey;
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  }
  return survey;
}

}  // namespace

Roster::Roster(graph::Mesh mesh, Directory directory, const graph::Speed& speed)
    : mesh_(mesh), planned_mesh_(mesh), directory_(std::move(directory)), speed_(speed) {
  const graph::Fabric* fabric = planned_fabric();
  if (fabric != nullptr && mesh.rows == 1 && mesh.members() == node_count()) {
    planned_mesh_ = {fabric->topology.rows(), fabric->topology.columns()};
  }
}

graph::Schedule Roster::candidate(graph::Collective collective, int root,
                                  std::size_t position) const {
  return graph::candidates(collective, planned_mesh_, root).at(position);
}

std::size_t Roster::pick(graph::Collective collective, std::size_t bytes, bool whole) {
  std::shared_ptr<const Survey>& survey = surveys_.at(static_cast<std::size_t>(collective));
  if (!survey) {
    std::vector<int> nodes(mesh_.members());
    for (int rank = 0; rank < mesh_.members(); ++rank) nodes[rank] = member(rank).node();
    const graph::Fabric* fabric = planned_fabric();
    survey = shared_survey(
        collective, planned_mesh_,
        fabric != nullptr ? fabric->topology : graph::Topology::crossbar(node_count()), nodes);
  }
  const auto end = std::ranges::find_if(*survey, [&](const graph::Candidate& candidate) {
    return whole && candidate.counts.pieces > 1;
  });
  return graph::cheapest({survey->begin(), end}, speed_, bytes);
}

}  // namespace orrery::detail
