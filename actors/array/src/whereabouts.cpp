#include "whereabouts.hpp"

#include <algorithm>

#include "changes.hpp"

namespace orrery::detail {
namespace {

News news_of(std::vector<Migration> places) {
  std::ranges::stable_sort(places, {}, &Migration::index);
  News news;
  for (const Migration& place : places) {
    if (news.empty() || news.back().node != place.node ||
        news.back().first + news.back().count != place.index) {
      news.push_back({static_cast<std::uint32_t>(place.index), 0, place.node});
    }
    ++news.back().count;
  }
  return news;
}

std::map<int, News> publish_to_all(ArrayShard& head, const std::vector<Migration>& made) {
  const News news = news_of(made);
  take_note(head, news);
  std::map<int, News> by_node;
  for (int node = 0; node < node_count(); ++node) by_node[node] = news;
  return by_node;
}

std::map<int, News> publish_to_those_concerned(ArrayShard& head,
                                               const std::vector<Migration>& made) {
  HeadState& state = *state_of_head(head);
  const Placement& placement = head.placement();
  std::map<int, std::vector<Migration>> places;

  // Whoever knew the old place falls back on the home, unless told more below.
  for (const Migration& move : made) {
    const Migration at_home{move.index, placement.node_of(move.index)};
    if (const int old = head.node_of(move.index); old != at_home.node)
      places[old].push_back(at_home);
    if (const auto told = state.onlookers.extract(move.index)) {
      for (const int node : told.mapped()) places[node].push_back(at_home);
    }
    head.record_move(move);
  }

  const auto show = [&](Index index, int onlooker) {
    const int home = placement.node_of(index);
    const int host = head.node_of(index);
    if (host == home || onlooker == home || onlooker == host) return;
    std::vector<int>& told = state.onlookers[index];
    if (std::ranges::find(told, onlooker) != told.end()) return;
    told.push_back(onlooker);
    places[onlooker].push_back({index, host});
  };
  for (const Migration& move : made) {
    const int home = placement.node_of(move.index);
    places[home].push_back(move);
    if (move.node != home) places[move.node].push_back(move);
    if (!state.neighbourhood) continue;
    for (const Index neighbour : state.neighbourhood(move.index)) {
      show(move.index, head.node_of(neighbour));
      show(neighbour, move.node);
    }
  }

  std::map<int, News> by_node;
  for (auto& [node, own] : places) by_node[node] = news_of(std::move(own));
  return by_node;
}

struct AskWhere {
  using Kind = Call;

  std::vector<int> apply_to(ShardActor& actor) const {
    std::vector<int> nodes;
    nodes.reserve(indices.size());
    for (const Index index : indices) nodes.push_back(actor.shard.node_of(index));
    return nodes;
  }

  std::vector<Index> indices;
};

}  // namespace

std::map<int, News> publish(ArrayShard& head, const std::vector<Migration>& made) {
  std::map<int, News> by_node = node_count() <= few_nodes ? publish_to_all(head, made)
                                                          : publish_to_those_concerned(head, made);
  by_node.erase(this_node());
  return by_node;
}

void take_note(ArrayShard& shard, const News& news) {
  for (const MovedRange& range : news) {
    for (Index i = 0; i < range.count; ++i) shard.record_move({range.first + i, range.node});
  }
}

void set_neighbourhood(ArrayShard& head, Neighbourhood neighbourhood) {
  state_of_head(head)->neighbourhood = std::move(neighbourhood);
}

Task<std::vector<int>> nodes_of(HostId array, std::vector<Index> indices) {
  const ArrayShard& shard = shard_of(array);
  std::vector<int> nodes(indices.size());
  if (!shard.migrates() || shard.locations().is_complete()) {
    for (std::size_t i = 0; i < indices.size(); ++i) nodes[i] = shard.node_of(indices[i]);
    co_return nodes;
  }
  std::map<int, std::vector<std::size_t>> by_home;  // Positions in the lists.
  for (std::size_t i = 0; i < indices.size(); ++i) {
    by_home[shard.placement().node_of(indices[i])].push_back(i);
  }
  std::vector<Task<std::vector<int>>> asked;
  asked.reserve(by_home.size());
  for (const auto& [home, positions] : by_home) {
    AskWhere question;
    question.indices.reserve(positions.size());
    for (const std::size_t position : positions) question.indices.push_back(indices[position]);
    asked.push_back(shard_on(array, home).ask(question));
  }
  const std::vector<std::vector<int>> answers = co_await when_all(std::move(asked));
  auto answer = answers.begin();
  for (const auto& [home, positions] : by_home) {
    for (std::size_t i = 0; i < positions.size(); ++i) nodes[positions[i]] = (*answer)[i];
    ++answer;
  }
  co_return nodes;
}

Task<int> node_of_element(HostId array, Index index) {
  Task<std::vector<int>> asking = nodes_of(array, std::vector<Index>(1, index));
  const std::vector<int> nodes = co_await asking;
  co_return nodes.front();
}

}  // namespace orrery::detail
