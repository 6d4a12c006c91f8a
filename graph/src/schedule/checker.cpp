#include <orrery/graph/checker.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "schedule/goal.hpp"

namespace orrery::graph {
namespace {

/// Who holds which blocks.
class Holdings {
 public:
  explicit Holdings(const Goal& goal) : goal_(goal), leave_(blocks_leave(goal)) {
    if (leave_) {
      holder_.resize(static_cast<std::size_t>(goal.members) * goal.members, nobody);
    } else {
      copies_.resize(goal.members);
    }
    for (int member = 0; member < goal.members; ++member) {
      const BlockGrid own = inputs(goal, member);
      for (int slot = 0; slot < own.size(); ++slot) give(member, own.at(slot));
    }
  }

  /// Whether `member` holds `block`, or can make it.
  bool has(int member, Block block) const {
    if (leave_) return holder_[number(block)] == member;
    if (copies_[member].contains(block)) return true;
    if (block.span == 1) return false;
    const auto [left, right] = parts_of(block);
    return has(member, left) && has(member, right);
  }

  void note_sent(Block block) {
    if (leave_) holder_[number(block)] = nobody;
  }

  void give(int member, Block block) {
    if (leave_) {
      holder_[number(block)] = member;
    } else {
      copies_[member].insert(block);
    }
  }

 private:
  static constexpr int nobody = -1;

  std::size_t number(Block block) const {
    return static_cast<std::size_t>(block.origin) * goal_.members + block.index;
  }

  Goal goal_;
  bool leave_;
  std::vector<int> holder_;                                   ///< By block, where each exists once.
  std::vector<std::unordered_set<Block, BlockHash>> copies_;  ///< By member, where not.
};

/// A sender and a receiver.
using Pair = std::pair<int, int>;

void match_sends_with_receives(const Schedule& schedule, int step, std::span<const Moves> moves) {
  std::vector<Pair> sent;
  std::vector<Pair> expected;
  for (int member = 0; member < schedule.goal().members; ++member) {
    for (const auto& message : moves[member].messages()) {
      sent.emplace_back(member, message.destination);
    }
    for (const int source : moves[member].sources()) expected.emplace_back(source, member);
  }
  std::ranges::sort(sent);
  std::ranges::sort(expected);
  if (const auto twice = std::ranges::adjacent_find(sent); twice != sent.end()) {
    reject(schedule, step, twice->first,
           fmt::format("sends two messages to member {}; join them into one", twice->second));
  }
  const auto [send, receive] = std::ranges::mismatch(sent, expected);
  if (send != sent.end() && (receive == expected.end() || *send < *receive)) {
    reject(schedule, step, send->first,
           fmt::format("sends to member {}, which does not receive from it", send->second));
  }
  if (receive != expected.end()) {
    reject(schedule, step, receive->second,
           fmt::format("waits for a message that member {} does not send", receive->first));
  }
}

/// Calls `visit(sender, receiver, block)` for every block that is sent.
void for_each_block(std::span<const Moves> moves, const auto& visit) {
  for (int member = 0; member < std::ssize(moves); ++member) {
    for (const auto& message : moves[member].messages()) {
      for (const Block block : moves[member].blocks(message)) {
        visit(member, message.destination, block);
      }
    }
  }
}

}  // namespace

void check(const Schedule& schedule) {
  const Goal& goal = schedule.goal();
  Holdings holdings(goal);
  std::vector<Moves> moves(goal.members);

  for (int step = 0; step < schedule.steps(); ++step) {
    for (int member = 0; member < goal.members; ++member) {
      schedule.moves(member, step, moves[member]);
    }
    match_sends_with_receives(schedule, step, moves);
    for_each_block(moves, [&](int sender, int, Block block) {
      if (!exists(goal, block) || !holdings.has(sender, block)) {
        reject(schedule, step, sender, "sends " + describe(block) + ", which it does not hold");
      }
      holdings.note_sent(block);
    });
    for_each_block(moves, [&](int, int receiver, Block block) {
      if (holdings.has(receiver, block)) {
        reject(schedule, step, receiver, "is sent " + describe(block) + ", which it has already");
      }
      holdings.give(receiver, block);
    });
  }

  for (int member = 0; member < goal.members; ++member) {
    const BlockGrid wanted = outputs(goal, member);
    for (int slot = 0; slot < wanted.size(); ++slot) {
      if (holdings.has(member, wanted.at(slot))) continue;
      reject(schedule, schedule.steps(), member, "lacks " + describe(wanted.at(slot)));
    }
  }
}

}  // namespace orrery::graph
