#pragma once

#include <orrery/graph/schedule.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace orrery::graph::detail {

/// A member's memory. Each area is a row of slots, and a slot holds one block.
enum class Area : std::uint8_t { input, output, scratch };

/// Neighbouring slots.
struct Run {
  Area area = Area::input;
  int slot = 0;
  int count = 1;
  int piece = 0;  ///< Which piece the first slot holds. The others follow it in order.

  friend bool operator==(const Run&, const Run&) = default;
};

struct Action {
  enum class Kind : std::uint8_t {
    send,     ///< The runs, as one message.
    receive,  ///< Expects a message, to fill the runs.
    wait,     ///< Until every message has gone, and every expected one is there.
    copy,     ///< Into the first run, from the second.
    fold      ///< Into the first run, from the second (on the left) and the third.
  };

  Kind kind = Kind::wait;
  /// Above 0, a receive is a fold too: its runs are the fold's, and the message is this operand.
  std::uint8_t operand = 0;
  int peer = 0;
  int step = 0;
  int first_run = 0;
  int runs = 0;
};

/// One member's share of a schedule, with its blocks given places in memory.
struct Part {
  std::vector<Action> actions;
  std::vector<Run> runs;
  int pieces = 1;
  int input_slots = 0;
  int output_slots = 0;
  int scratch_slots = 0;
  /// Whether the input and the output may be the same memory, slot for slot.
  bool works_in_place = false;

  void add(Action::Kind kind, int peer, int step, std::span<const Run> operands) {
    actions.push_back(
        {kind, 0, peer, step, static_cast<int>(runs.size()), static_cast<int>(operands.size())});
    runs.insert(runs.end(), operands.begin(), operands.end());
  }

  std::span<const Run> runs_of(const Action& action) const {
    return std::span(runs).subspan(action.first_run, action.runs);
  }
};

/// Consults the rule only for `member` and those who send to it. Throws `ScheduleError` for the
/// faults that this member can see.
Part part_of(const Schedule& schedule, int member);

}  // namespace orrery::graph::detail
