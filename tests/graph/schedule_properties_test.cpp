// What holds for any schedule: Orrery's on random shapes, and random ones as users might write.

#include <fmt/format.h>
#include <orrery/graph/checker.hpp>
#include <orrery/graph/cost.hpp>
#include <orrery/graph/detail/part.hpp>
#include <orrery/graph/repertoire.hpp>

#include <bit>
#include <map>

#include "support/properties.hpp"

using namespace orrery::graph;
using detail::Action;
using detail::Area;
using test::from_to;
using test::require_always;

namespace {

Schedule any_candidate(Collective collective, Mesh mesh) {
  const auto all = candidates(collective, mesh, from_to(0, mesh.members() - 1));
  return all[from_to(0, static_cast<int>(all.size()) - 1)];
}

Schedule any_candidate() {
  const auto collective = static_cast<Collective>(from_to(0, static_cast<int>(Collective::scan)));
  return any_candidate(collective, {from_to(1, 4), from_to(2, 8)});
}

/// A schedule written out: the blocks by step, sender and receiver.
using Table = std::map<std::array<int, 3>, std::vector<Block>>;

Table table_of(const Schedule& schedule) {
  Table table;
  Moves moves;
  for (int step = 0; step < schedule.steps(); ++step) {
    for (int member = 0; member < schedule.goal().members; ++member) {
      schedule.moves(member, step, moves);
      for (const Moves::Message& message : moves.messages()) {
        const std::span blocks = moves.blocks(message);
        table[{step, member, message.destination}].assign(blocks.begin(), blocks.end());
      }
    }
  }
  return table;
}

Schedule schedule_of(const Table& table, Goal goal, int steps) {
  return {"table", goal, steps, [table](int member, int step, Moves& moves) {
            for (const auto& [key, blocks] : table) {
              if (key[0] == step && key[1] == member) moves.send(key[2], blocks);
              if (key[0] == step && key[2] == member) moves.receive(key[1]);
            }
          }};
}

/// Each block wanders at random, and goes to its destination in the last step.
Schedule any_exchange() {
  const int members = from_to(1, 5);
  const int steps = from_to(1, 4);
  Table table;
  for (int number = 0; number < members * members; ++number) {
    const Block block{number / members, number % members};
    for (int step = 0, holder = block.origin; step < steps; ++step) {
      const int next = step + 1 < steps ? from_to(0, members - 1) : block.index;
      if (next != holder) table[{step, holder, next}].push_back(block);
      holder = next;
    }
  }
  return schedule_of(table, {Collective::complete_exchange, members}, steps);
}

/// Each member fetches each piece of each input at some step, from anyone who has it by then.
Schedule any_gossip() {
  const Goal goal{from_to(0, 1) == 0 ? Collective::all_to_all_broadcast : Collective::all_reduce,
                  from_to(1, 5), 0, from_to(1, 3)};
  const int steps = from_to(1, 4);
  Table table;
  for (int number = 0; number < goal.members * goal.pieces; ++number) {
    const Block block{number / goal.pieces, number % goal.pieces};
    std::vector<int> holders{block.origin};
    for (int step = 0; step < steps; ++step) {
      const auto known = static_cast<int>(holders.size());
      for (int member = 0; member < goal.members; ++member) {
        if (std::ranges::count(holders, member) > 0) continue;
        if (step + 1 < steps && from_to(0, 1) == 0) continue;
        table[{step, holders[from_to(0, known - 1)], member}].push_back(block);
        holders.push_back(member);
      }
    }
  }
  return schedule_of(table, goal, steps);
}

using Texts = std::vector<std::string>;

std::string folded(int first, int count, int slot) {
  if (count == 1) return fmt::format("{}.{}", first, slot);
  const auto left = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - 1)));
  return fmt::format("({} {})", folded(first, left, slot),
                     folded(first + left, count - left, slot));
}

/// What a slot of the output has to hold, if slot s of member m's input holds "m.s".
std::string due(const Goal& goal, int member, int slot) {
  using enum Collective;
  if (goal.collective == complete_exchange) return folded(slot, 1, member);
  if (goal.collective == broadcast) return folded(goal.root, 1, slot);
  if (goal.collective == scatter) return folded(goal.root, 1, member);
  if (goal.collective == scan) return folded(0, member + 1, slot);
  if (goal.collective == reduce || goal.collective == all_reduce) {
    return folded(0, goal.members, slot);
  }
  return folded(slot / goal.pieces, 1, slot % goal.pieces);
}

/// Plays one member's part on texts, and in place wherever the part says that it can.
class Understudy {
 public:
  using Post = std::map<std::array<int, 3>, Texts>;

  Understudy(const Schedule& schedule, int member)
      : part_(detail::part_of(schedule, member)),
        member_(member),
        areas_{Texts(part_.input_slots), Texts(part_.output_slots), Texts(part_.scratch_slots)} {
    for (int slot = 0; slot < part_.input_slots; ++slot) {
      at({Area::input}, slot) = folded(member, 1, slot);
    }
  }

  const Texts& output() const { return areas_[1]; }

  /// Plays on until a message is missing, and says whether it came to the end.
  bool advance(Post& post) {
    for (; next_ < part_.actions.size(); ++next_) {
      const Action& action = part_.actions[next_];
      const std::span runs = part_.runs_of(action);
      if (action.kind == Action::Kind::send) {
        Texts& message = post[{action.step, member_, action.peer}];
        for (const std::string* text : slots(runs)) message.push_back(*text);
      } else if (action.kind == Action::Kind::receive) {
        const auto message = post.find({action.step, action.peer, member_});
        if (message == post.end()) return false;
        const auto places = slots(action.operand == 0 ? runs : runs.subspan(action.operand, 1));
        RC_ASSERT(places.size() == message->second.size());
        for (std::size_t i = 0; i < places.size(); ++i) *places[i] = message->second[i];
      }
      const bool folds = action.kind == Action::Kind::fold || action.operand != 0;
      for (int i = 0; (folds || action.kind == Action::Kind::copy) && i < runs[0].count; ++i) {
        at(runs[0], i) =
            folds ? fmt::format("({} {})", at(runs[1], i), at(runs[2], i)) : at(runs[1], i);
      }
    }
    return true;
  }

 private:
  std::string& at(detail::Run run, int i) {
    if (run.area == Area::input && part_.works_in_place) run.area = Area::output;
    return areas_.at(static_cast<std::size_t>(run.area)).at(run.slot + i);
  }

  std::vector<std::string*> slots(std::span<const detail::Run> runs) {
    std::vector<std::string*> all;
    for (const detail::Run& run : runs) {
      for (int i = 0; i < run.count; ++i) all.push_back(&at(run, i));
    }
    return all;
  }

  detail::Part part_;
  int member_;
  std::array<Texts, 3> areas_;
  std::size_t next_ = 0;
};

template <Schedule (*Make)()>
void is_proved_and_played() {
  const Schedule schedule = Make();
  const Goal& goal = schedule.goal();
  check(schedule);

  std::vector<Understudy> cast;
  cast.reserve(goal.members);
  for (int member = 0; member < goal.members; ++member) cast.emplace_back(schedule, member);
  Understudy::Post post;
  for (int round = 0; round <= schedule.steps(); ++round) {
    for (Understudy& understudy : cast) understudy.advance(post);
  }
  for (int member = 0; member < goal.members; ++member) {
    RC_ASSERT(cast[member].advance(post));
    const Texts& output = cast[member].output();
    for (int slot = 0; slot < std::ssize(output); ++slot) {
      RC_ASSERT(output[slot] == due(goal, member, slot));
    }
  }
}

}  // namespace

TEST_CASE("the members' parts of a proved schedule put the right blocks in the right slots") {
  require_always(is_proved_and_played<any_candidate>);
  require_always(is_proved_and_played<any_exchange>);
  require_always(is_proved_and_played<any_gossip>);
}

TEST_CASE("the checker notices any one block that is left out or sent twice") {
  require_always([] {
    const Schedule sound = any_candidate();
    Table table = table_of(sound);
    std::vector<Block>& blocks =
        std::next(table.begin(), from_to(0, static_cast<int>(table.size()) - 1))->second;
    const auto victim = blocks.begin() + from_to(0, static_cast<int>(blocks.size()) - 1);
    if (from_to(0, 1) == 0) {
      blocks.erase(victim);
    } else {
      const Block twin = *victim;
      blocks.push_back(twin);
    }
    RC_ASSERT_THROWS_AS(check(schedule_of(table, sound.goal(), sound.steps())), ScheduleError);
  });
}

TEST_CASE("no exchange is counted below the lower bounds of its mesh") {
  require_always([] {
    const Mesh mesh{from_to(1, 12), from_to(1, 12)};
    const Counts counts = count(any_candidate(Collective::complete_exchange, mesh),
                                Topology::mesh(mesh.rows, mesh.columns));
    const auto across = [](int length) { return length / 2 * ((length + 1) / 2); };
    RC_ASSERT((std::int64_t{1} << std::min<std::int64_t>(counts.startups, 30)) >= mesh.members());
    RC_ASSERT(counts.volume >= mesh.members() - 1);
    RC_ASSERT(counts.link_load >=
              std::max(mesh.rows * across(mesh.columns), mesh.columns * across(mesh.rows)));
  });
}
