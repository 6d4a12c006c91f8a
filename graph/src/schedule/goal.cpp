#include "schedule/goal.hpp"

#include <fmt/format.h>

namespace orrery::graph {

BlockGrid inputs(const Goal& goal, int member) {
  const bool rooted =
      goal.collective == Collective::broadcast || goal.collective == Collective::scatter;
  if (rooted && member != goal.root) return {};
  const bool addressed =
      goal.collective == Collective::complete_exchange || goal.collective == Collective::scatter;
  return {member, 1, 0, addressed ? goal.members : goal.pieces};
}

BlockGrid outputs(const Goal& goal, int member) {
  const int at_root = member == goal.root ? 1 : 0;
  switch (goal.collective) {
    case Collective::all_to_all_broadcast:
      return {0, goal.members, 0, goal.pieces};
    case Collective::complete_exchange:
      return {0, goal.members, member, 1};
    case Collective::broadcast:
      return {goal.root, 1, 0, goal.pieces};
    case Collective::gather:
      return {0, at_root * goal.members, 0, 1};
    case Collective::scatter:
      return {goal.root, 1, member, 1};
    case Collective::reduce:
      return {0, at_root, 0, goal.pieces, goal.members};
    case Collective::all_reduce:
      return {0, 1, 0, goal.pieces, goal.members};
    case Collective::scan:
      return {0, 1, 0, goal.pieces, member + 1};
  }
  return {};
}

bool blocks_leave(const Goal& goal) {
  return goal.collective == Collective::complete_exchange ||
         goal.collective == Collective::gather || goal.collective == Collective::scatter;
}

bool exists(const Goal& goal, Block block) {
  const bool folds = goal.collective == Collective::reduce ||
                     goal.collective == Collective::all_reduce ||
                     goal.collective == Collective::scan;
  if (block.origin < 0 || block.origin >= goal.members) return false;
  if (block.span < 1 || block.span > (folds ? goal.members - block.origin : 1)) return false;
  return inputs(goal, block.origin).slot_of({block.origin, block.index}).has_value();
}

std::string describe(Block block) {
  return block.span == 1
             ? fmt::format("block {{{}, {}}}", block.origin, block.index)
             : fmt::format("block {{{}, {}, {}}}", block.origin, block.index, block.span);
}

void reject(const Schedule& schedule, int step, int member, const std::string& fault) {
  const std::string when = step < schedule.steps() ? fmt::format("step {}", step) : "at its end";
  throw ScheduleError(
      fmt::format("schedule '{}', {}: member {} {}", schedule.name(), when, member, fault));
}

}  // namespace orrery::graph
