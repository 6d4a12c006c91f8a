#include <orrery/graph/schedule.hpp>

#include <fmt/format.h>

#include <array>

#include "schedule/goal.hpp"

namespace orrery::graph {

std::string_view name_of(Collective collective) {
  static constexpr std::array<std::string_view, 8> names{"all-to-all broadcast",
                                                         "complete exchange",
                                                         "broadcast",
                                                         "gather",
                                                         "scatter",
                                                         "reduce",
                                                         "all-reduce",
                                                         "scan"};
  return names.at(static_cast<std::size_t>(collective));
}

Schedule::Schedule(std::string name, Goal goal, int steps, Rule rule) {
  const auto require = [&](bool holds, const std::string& otherwise) {
    if (!holds) throw std::invalid_argument(fmt::format("schedule '{}': {}", name, otherwise));
  };
  require(goal.members >= 1, fmt::format("needs a member or more, not {}", goal.members));
  require(goal.root >= 0 && goal.root < goal.members,
          fmt::format("the root is {}, but the members are 0 to {}", goal.root, goal.members - 1));
  require(goal.pieces == 1 || (goal.pieces > 1 && !blocks_leave(goal)),
          fmt::format("a {} cannot have {} pieces", name_of(goal.collective), goal.pieces));
  require(steps >= 0, fmt::format("cannot have {} steps", steps));
  require(rule != nullptr, "has no rule");
  definition_ =
      std::make_shared<Definition>(Definition{std::move(name), goal, steps, std::move(rule)});
}

void Schedule::moves(int member, int step, Moves& moves) const {
  moves.messages_.clear();
  moves.blocks_.clear();
  moves.sources_.clear();
  moves.miscounted_ = false;
  definition_->rule(member, step, moves);

  const auto require_peer = [&](int peer) {
    if (peer >= 0 && peer < goal().members && peer != member) return;
    reject(*this, step, member, fmt::format("names {} as a peer, which is no other member", peer));
  };
  for (const Moves::Message& message : moves.messages_) require_peer(message.destination);
  for (const int source : moves.sources_) require_peer(source);
  if (moves.miscounted_) reject(*this, step, member, "lists more or fewer blocks than it counts");
}

}  // namespace orrery::graph
