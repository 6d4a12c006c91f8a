#include <orrery/graph/grammar.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace orrery::graph {
namespace {

template <class Item>
std::size_t find_by_id(const std::vector<Item>& items, std::int64_t id, const char* kind) {
  const auto found = std::ranges::lower_bound(items, id, {}, &Item::id);
  if (found == items.end() || found->id != id) {
    throw std::out_of_range(fmt::format("the configuration has no {} #{}", kind, id));
  }
  return found - items.begin();
}

// Finds actors by a table, unless their ids are too far apart for one.
class ActorFinder {
 public:
  explicit ActorFinder(const Configuration& configuration) : configuration_(configuration) {
    const std::vector<Configuration::Actor>& actors = configuration.actors;
    if (actors.empty() || actors.front().id < 0 || actors.back().id > 16 * std::ssize(actors))
      return;
    positions_.assign(actors.back().id + 1, absent);
    for (std::uint32_t at = 0; at < actors.size(); ++at) positions_.at(actors[at].id) = at;
  }

  std::size_t operator()(ActorId id) const {
    const bool listed = id >= 0 && id < std::ssize(positions_) && positions_[id] != absent;
    return listed ? positions_[id] : configuration_.find_actor(id);
  }

 private:
  static constexpr std::uint32_t absent = UINT32_MAX;

  const Configuration& configuration_;
  std::vector<std::uint32_t> positions_;
};

}  // namespace

std::size_t Configuration::find_actor(ActorId id) const { return find_by_id(actors, id, "actor"); }

std::size_t Configuration::find_message(MessageId id) const {
  return find_by_id(messages, id, "message");
}

std::vector<std::int64_t> Configuration::output() const {
  std::vector<std::int64_t> values(emissions.size());
  std::ranges::transform(emissions, values.begin(), &Emission::value);
  return values;
}

void GrammarLimits::check_rewrites(std::uint64_t done) const {
  if (done <= rewrites) return;
  throw RewriteError(fmt::format(
      "the grammar has passed the limit of {} rewrites; if it is meant to, raise --max-rewrites",
      rewrites));
}

void GrammarLimits::check_size(const Configuration& configuration) const {
  if (configuration.size() + configuration.emissions.size() <= size) return;
  throw RewriteError(fmt::format(
      "runaway growth: {} actors, {} messages and {} values emitted pass the limit of {} in all; "
      "if they are meant to, raise --max-size",
      configuration.actors.size(), configuration.messages.size(), configuration.emissions.size(),
      size));
}

void collect_garbage(const Grammar& grammar, Configuration& configuration) {
  std::vector<Configuration::Actor>& actors = configuration.actors;
  std::vector<bool> reached(actors.size());
  std::vector<std::size_t> unexpanded;
  const ActorFinder find_actor(configuration);
  const auto reach = [&](std::size_t /*field*/, ActorId id) {
    const std::size_t position = find_actor(id);
    if (!reached[position]) unexpanded.push_back(position);
    reached[position] = true;
  };
  for (const auto& actor : actors) {
    if (actor.is_root) reach(0, actor.id);
  }
  for (const auto& message : configuration.messages) {
    reach(0, message.destination);
    grammar.each_acquaintance(message.label, reach);
  }
  while (!unexpanded.empty()) {
    const std::size_t position = unexpanded.back();
    unexpanded.pop_back();
    grammar.each_acquaintance(actors[position].state, reach);
  }
  std::size_t kept = 0;
  for (std::size_t position = 0; position < actors.size(); ++position) {
    if (reached[position]) actors[kept++] = actors[position];
  }
  actors.resize(kept);
}

}  // namespace orrery::graph
