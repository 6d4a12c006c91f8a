#include "schedule/folds_and_trees.hpp"

#include <algorithm>

#include "schedule/goal.hpp"

namespace orrery::graph {
namespace {

/// The members from `first` up to `first + count`.
struct Branch {
  int first;
  int count;

  bool has(int member) const { return member >= first && member < first + count; }
  /// Who speaks for the branch in a tree.
  int head(int root) const { return has(root) ? root : first; }
  Block fold(int piece = 0) const { return {first, piece, count}; }
};

/// The branch of at most `width` members that `member` lies in. Past the last member it is empty.
Branch branch_of(int member, int width, int members) {
  const int first = member & -width;
  return {first, std::clamp(members - first, 0, width)};
}

/// Joins two branches of `width` members, or parts them.
void tree_level(const Goal& goal, int member, int width, bool upward, Moves& moves) {
  const Branch own = branch_of(member, width, goal.members);
  const Branch other = branch_of(member ^ width, width, goal.members);
  if (member != own.head(goal.root) || other.count == 0) return;
  const int peer = other.head(goal.root);
  const bool parent = member == branch_of(member, 2 * width, goal.members).head(goal.root);

  if (parent == upward) {
    moves.receive(peer);
  } else if (goal.collective == Collective::gather) {
    send(moves, peer, {own.first, own.count, 0, 1});
  } else if (goal.collective == Collective::scatter) {
    send(moves, peer, {goal.root, 1, other.first, other.count});
  } else {
    moves.send(peer, upward ? own.fold() : outputs(goal, peer).at(0));
  }
}

/// One step between the root and everyone else, each message holding `block_for(other)`.
void star_step(const Goal& goal, int member, bool upward, Moves& moves, const auto& block_for) {
  const auto connect = [&](int peer, int leaf, bool sending) {
    if (sending) {
      moves.send(peer, block_for(leaf));
    } else {
      moves.receive(peer);
    }
  };
  if (member != goal.root) return connect(goal.root, member, upward);
  for (int distance = 1; distance < goal.members; ++distance) {
    const int leaf = wrap(member + distance, goal.members);
    connect(leaf, leaf, !upward);
  }
}

/// One step of passing the finished pieces round a ring. Nothing is passed to `informed`.
void circulate(const Goal& goal, int member, int step, int informed, Moves& moves) {
  const int next = wrap(member + 1, goal.members);
  const Block piece = outputs(goal, member).at(wrap(member - step, goal.members));
  if (next != informed) moves.send(next, piece);
  if (member != informed) moves.receive(wrap(member - 1, goal.members));
}

/// The `bits` low bits of `value`, in the opposite order.
int reversed(int value, int bits) {
  int result = 0;
  for (int bit = 0; bit < bits; ++bit) result = 2 * result + ((value >> bit) & 1);
  return result;
}

}  // namespace

Schedule tree(Goal goal) {
  const int height = levels(goal.members);
  const bool spreads =
      goal.collective == Collective::broadcast || goal.collective == Collective::scatter;
  const int rising = spreads ? 0 : height;
  const int steps = goal.collective == Collective::all_reduce ? 2 * height : height;
  return {"tree", goal, steps, [=](int member, int step, Moves& moves) {
            const bool upward = step < rising;
            tree_level(goal, member, 1 << (upward ? step : steps - 1 - step), upward, moves);
          }};
}

Schedule star(Goal goal) {
  return {"star", goal, 1, [goal](int member, int, Moves& moves) {
            const bool upward = goal.collective == Collective::gather;
            star_step(goal, member, upward, moves,
                      [&](int leaf) { return upward ? Block{leaf, 0} : Block{goal.root, leaf}; });
          }};
}

Schedule by_pieces(Goal goal) {
  const int members = goal.members;
  goal.pieces = members;
  if (goal.collective == Collective::broadcast) {
    return {"pieces", goal, members, [goal](int member, int step, Moves& moves) {
              if (step > 0) return circulate(goal, member, step - 1, goal.root, moves);
              star_step(goal, member, false, moves,
                        [&](int leaf) { return Block{goal.root, leaf}; });
            }};
  }
  const bool to_root = goal.collective == Collective::reduce;
  return {"pieces", goal, to_root ? members : 2 * (members - 1),
          [=](int member, int step, Moves& moves) {
            if (step < members - 1) {
              const int keeper = wrap(member + step + 1, members);
              moves.send(keeper, Block{member, keeper});
              moves.receive(wrap(member - step - 1, members));
            } else if (to_root) {
              star_step(goal, member, true, moves,
                        [&](int leaf) { return Block{0, leaf, members}; });
            } else {
              circulate(goal, member, step - (members - 1), -1, moves);
            }
          }};
}

Schedule doubling_all_reduce(int members) {
  return {"doubling", Goal{Collective::all_reduce, members}, levels(members),
          [members](int member, int step, Moves& moves) {
            const Branch own = branch_of(member, 1 << step, members);
            const Branch other = branch_of(member ^ (1 << step), 1 << step, members);
            if (other.count == 0) return;
            // The last branch may be short. Then each of its members serves several of the other.
            const int place = member - own.first;
            for (int peer = place; peer < other.count; peer += own.count) {
              moves.send(other.first + peer, own.fold());
            }
            moves.receive(other.first + place % other.count);
          }};
}

Schedule halving_all_reduce(int members) {
  const int height = levels(members);
  return {"halving", Goal{Collective::all_reduce, members, 0, members}, 2 * height,
          [=](int member, int step, Moves& moves) {
            // The order of the fold makes neighbours meet first. Numbering the pieces by reversed
            // rank keeps those of each message together.
            const bool folding = step < height;
            const int width = 1 << (folding ? step : 2 * height - 1 - step);
            const int peer = member ^ width;
            const int count = members / (2 * width);
            const int first = reversed(folding ? peer : member, height) & -count;
            send(moves, peer,
                 folding ? BlockGrid{member & -width, 1, first, count, width}
                         : BlockGrid{0, 1, first, count, members});
            moves.receive(peer);
          }};
}

Schedule doubling_scan(int members) {
  return {"doubling", Goal{Collective::scan, members}, levels(members),
          [members](int member, int step, Moves& moves) {
            const int width = 1 << step;
            const int peer = member ^ width;
            if (peer >= members) return;
            // The lower of the two needs the upper's fold only to pass it further up.
            const bool more_above = (member | (2 * width - 1)) + 1 < members;
            if (member < peer || more_above) moves.send(peer, Block{member & -width, 0, width});
            if (peer < member || more_above) moves.receive(peer);
          }};
}

}  // namespace orrery::graph
