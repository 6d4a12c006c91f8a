#include "schedule/reuse.hpp"

#include <algorithm>

namespace orrery::graph::detail {
namespace {

std::vector<int> slots_in(Area area, std::span<const Run> runs) {
  std::vector<int> slots;
  for (const Run& run : runs) {
    for (int i = 0; run.area == area && i < run.count; ++i) slots.push_back(run.slot + i);
  }
  return slots;
}

/// The slots of the output that an action would change, if they were the input's too.
std::vector<int> changed_by(const Action& action, std::span<const Run> runs) {
  if (action.kind == Action::Kind::send || action.kind == Action::Kind::wait) return {};
  if (action.kind == Action::Kind::copy && runs[0].slot == runs[1].slot) return {};
  const bool fills_all = action.kind == Action::Kind::receive && action.operand == 0;
  return slots_in(Area::output, fills_all ? runs : runs.first(1));
}

}  // namespace

void fold_on_arrival(Part& part) {
  std::vector<int> uses(part.scratch_slots);
  for (const int slot : slots_in(Area::scratch, part.runs)) ++uses[slot];
  const auto is = [&](std::size_t action, Action::Kind kind) {
    return action < part.actions.size() && part.actions[action].kind == kind;
  };
  for (std::size_t i = 0; i < part.actions.size(); ++i) {
    if (!is(i, Action::Kind::receive) || !is(i + 1, Action::Kind::wait) ||
        !is(i + 2, Action::Kind::fold) || is(i - 1, Action::Kind::receive)) {
      continue;
    }
    Action& receive = part.actions[i];
    const Action fold = part.actions[i + 2];
    if (receive.runs != 1) continue;
    const Run message = part.runs_of(receive).front();
    const std::span operands = part.runs_of(fold);
    const auto operand = std::ranges::find(operands, message);
    if (message.area != Area::scratch || operand == operands.end() ||
        !std::all_of(&uses[message.slot], &uses[message.slot] + message.count,
                     [](int count) { return count == 2; })) {
      continue;
    }
    receive.operand = static_cast<std::uint8_t>(operand - operands.begin());
    receive.first_run = fold.first_run;
    receive.runs = fold.runs;
    part.actions.erase(part.actions.begin() + static_cast<std::ptrdiff_t>(i) + 2);
  }
}

bool works_in_place(const Part& part) {
  if (part.input_slots != part.output_slots) return false;
  std::vector<bool> overwritten(part.input_slots);
  // A message is read a little at a time, but ahead of those that arrive in its step. So only a
  // message of one slot is sure to have left that slot in time.
  std::vector<int> leaving_in_step(part.input_slots, -1);
  for (const Action& action : part.actions) {
    const std::span runs = part.runs_of(action);
    for (const int slot : slots_in(Area::input, runs)) {
      if (overwritten[slot]) return false;
      if (action.kind == Action::Kind::send && (runs.size() > 1 || runs[0].count > 1)) {
        leaving_in_step[slot] = action.step;
      }
    }
    for (const int slot : changed_by(action, runs)) {
      if (leaving_in_step[slot] == action.step) return false;
      overwritten[slot] = true;
    }
  }
  return true;
}

}  // namespace orrery::graph::detail
