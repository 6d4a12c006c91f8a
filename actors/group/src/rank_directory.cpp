#include "rank_directory.hpp"

#include <algorithm>

namespace orrery::detail {

std::vector<int> RankKeeper::on(const LookUp& question) const {
  std::vector<int> indices;
  indices.reserve(question.ranks.size());
  for (const int rank : question.ranks) indices.push_back(ranks_.index_of(rank));
  return indices;
}

void RankKeeper::on(Leave /*leave*/) {
  if (--members_ == 0) stop();
}

RankDirectory::~RankDirectory() {
  if (is_on_a_node() && find_host(array_) != nullptr) keeper_.send(RankKeeper::Leave{});
}

std::vector<int> RankDirectory::strangers_in(const graph::detail::Part& part) const {
  std::vector<int> strangers;
  for (const graph::detail::Action& action : part.actions) {
    if (!indices_.contains(action.peer)) strangers.push_back(action.peer);
  }
  std::ranges::sort(strangers);
  strangers.erase(std::ranges::unique(strangers).begin(), strangers.end());
  return strangers;
}

Task<> RankDirectory::learn(std::vector<int> ranks) {
  if (ranks.empty()) co_return;
  const RankKeeper::LookUp question{std::move(ranks)};
  const std::vector<int> indices = co_await keeper_.ask(question);
  for (std::size_t i = 0; i < indices.size(); ++i) indices_.emplace(question.ranks[i], indices[i]);
}

}  // namespace orrery::detail
