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

void detail::check_rewrites(std::uint64_t limit, std::uint64_t done) {
  if (done <= limit) return;
  throw RewriteError(fmt::format(
      "the grammar has passed the limit of {} rewrites; if it is meant to, raise --max-rewrites",
      limit));
}

void detail::check_size(std::uint64_t limit, std::size_t actors, std::size_t messages,
                        std::size_t emissions) {
  if (actors + messages + emissions <= limit) return;
  throw RewriteError(fmt::format(
      "runaway growth: {} actors, {} messages and {} values emitted pass the limit of {} in all; "
      "if they are meant to, raise --max-size",
      actors, messages, emissions, limit));
}

void collect_garbage(const Grammar& grammar, Configuration& configuration) {
  std::vector<Configuration::Actor>& actors = configuration.actors;
  std::vector<bool> reached(actors.size());
  std::vector<std::size_t> unexpanded;
  const auto reach = [&](std::size_t /*field*/, ActorId id) {
    const std::size_t position = configuration.find_actor(id);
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
