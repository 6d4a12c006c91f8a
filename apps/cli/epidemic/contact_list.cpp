#include <fmt/format.h>

#include <algorithm>

#include <orrery/io/input_error.hpp>

#include "cli/epidemic/formats.hpp"

namespace epidemic {
namespace {

/// Empties `numbers`, gives their ids in order, and renumbers `edges` by it.
template <std::totally_ordered Id>
std::vector<Id> rank(boost::unordered_flat_map<Id, Rank>& numbers, Edges& edges) {
  std::vector<std::pair<Id, Rank>> entries(numbers.begin(), numbers.end());
  numbers = {};
  std::ranges::sort(entries);
  std::vector<Id> ids;
  ids.reserve(entries.size());
  std::vector<Rank> ranks(entries.size());
  for (auto& [id, number] : entries) {
    ranks[number] = static_cast<Rank>(ids.size());
    ids.push_back(std::move(id));
  }
  for (Edge& edge : edges) edge = {ranks[edge.one], ranks[edge.other]};
  return ids;
}

}  // namespace

Rank ContactList::person(std::uint64_t id) {
  return counted(by_id_.try_emplace(id, static_cast<Rank>(by_id_.size())).first->second);
}

Rank ContactList::person(const std::string& name) {
  return counted(by_name_.try_emplace(name, static_cast<Rank>(by_name_.size())).first->second);
}

Rank ContactList::counted(Rank number) const {
  if (number < most_people) return number;
  throw orrery::io::InputError(
      fmt::format("{}: there are more than {} people", file_, most_people));
}

Population ContactList::finish() {
  const auto people = static_cast<Rank>(by_id_.size() + by_name_.size());
  if (people == 0) throw orrery::io::InputError(file_ + ": the file holds no rows");
  Population population;
  if (by_name_.empty()) {
    population.ids = rank(by_id_, edges_);
  } else {
    population.names = rank(by_name_, edges_);
  }
  population.network = connect(people, edges_);
  return population;
}

}  // namespace epidemic
