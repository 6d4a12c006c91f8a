// The head takes the nodes concerned through three steps: hold, depart and settle. Messages for an
// element go by way of its home, which keeps them back meanwhile, so each sender's stay in order.

#include <orrery/detail/location.hpp>
#include <orrery/migration.hpp>

#include <fmt/format.h>

#include <map>

#include "changes.hpp"
#include "whereabouts.hpp"

namespace orrery::detail {
namespace {

using Moves = std::vector<Migration>;

Address address_here(HostId array, const Migration& move) {
  return {array, static_cast<std::uint32_t>(move.index), this_node()};
}

/// All that there is to one element, in a form that any node can take.
struct Migrant {
  std::uint32_t index = 0;
  double load = 0;
  std::vector<std::byte> state;
  std::vector<std::byte> attached;
  std::vector<std::byte> waiting;  ///< Messages and keyed values.
};

/// An element that is half way cannot be put back, so an exception from its code fails the job.
void while_moving(std::uint32_t index, const std::invocable auto& step) {
  try {
    step();
  } catch (...) {
    current_endpoint().fail(fmt::format("element {} could not migrate, on node {}: {}", index,
                                        this_node(), caught_error().text()));
  }
}

std::vector<std::byte> state_of(const void* element, const ElementCodec& codec) {
  Writer measure(nullptr, copy_buffers);
  codec.save.get()(element, measure);
  std::vector<std::byte> state(measure.size());
  Writer writer(state.data(), copy_buffers);
  codec.save.get()(element, writer);
  return state;
}

/// Turns elements of this node into migrants, and destroys them. They are between handlers.
std::vector<Migrant> pack(HostId array, const Moves& moves, const ElementCodec& codec) {
  ArrayShard& shard = shard_of(array);
  std::vector<std::uint32_t> indices;
  std::vector<Migrant> migrants;
  for (const Migration& move : moves) {
    indices.push_back(static_cast<std::uint32_t>(move.index));
    migrants.push_back({indices.back(), std::exchange(shard.load_of(indices.back()), 0)});
  }
  std::vector<std::vector<std::byte>> attached(moves.size());
  if (shard.attachment() != nullptr) attached = shard.attachment()->pack(indices);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    Migrant& migrant = migrants[i];
    migrant.attached = std::move(attached[i]);
    while_moving(migrant.index,
                 [&] { migrant.state = state_of(shard.element(migrant.index), codec); });
    migrant.waiting = check_out(address_here(array, moves[i]));
    shard.destroy_element(migrant.index);
  }
  return migrants;
}

struct Arrive {
  using Kind = Call;

  void apply_to(ShardActor& actor) const {
    ArrayShard& shard = actor.shard;
    for (const Migrant& migrant : migrants) {
      while_moving(migrant.index, [&] {
        Reader reader(migrant.state);
        codec.restore.get()(shard.admit(migrant.index), reader);
      });
      if (!migrant.attached.empty()) shard.attachment()->unpack(migrant.index, migrant.attached);
      shard.load_of(migrant.index) = migrant.load;
      check_in({array, migrant.index, this_node()}, shard.placement().node_of(migrant.index),
               migrant.waiting);
    }
  }

  HostId array = 0;
  ElementCodec codec;
  std::vector<Migrant> migrants;
};

/// The homes stop passing messages on, and those on their way arrive. It has the moves of the
/// elements whose home it is sent to.
struct Hold {
  using Kind = Call;

  Task<> apply_to(ShardActor& actor) const {
    actor.shard.allow_migration();
    bool held = false;
    for (const Migration& move : moves) {
      if (!is_away(address_here(array, move))) continue;
      hold_messages(address_here(array, move));
      held = true;
    }
    return held ? flush_to_shards(array) : Task<>();
  }

  HostId array = 0;
  Moves moves;
};

/// What has become of some moves. Those of elements that had ended are in neither list.
struct DepartureReport {
  Moves made;
  Moves busy;
};

/// For the node on which these elements live.
struct Depart {
  using Kind = Call;

  Task<DepartureReport> apply_to(ShardActor& /*actor*/) { return run(std::move(*this)); }

  static Task<DepartureReport> run(Depart self) {
    DepartureReport departures;
    for (const Migration& move : self.moves) {
      const Address element = address_here(self.array, move);
      if (shard_of(self.array).element(element.index) == nullptr) continue;
      (is_between_handlers(element) ? departures.made : departures.busy).push_back(move);
    }
    std::map<int, std::vector<Migrant>> outgoing;
    auto move = departures.made.begin();
    for (Migrant& migrant : pack(self.array, departures.made, self.codec)) {
      outgoing[move++->node].push_back(std::move(migrant));
    }
    // What these elements have sent from here must arrive before what they send from elsewhere.
    if (!outgoing.empty()) co_await flush_to_shards(self.array);

    std::vector<Task<>> arrivals;
    arrivals.reserve(outgoing.size());
    for (auto& [node, migrants] : outgoing) {
      const Arrive arrive{self.array, self.codec, std::move(migrants)};
      arrivals.push_back(shard_on(self.array, node).ask(arrive));
    }
    co_await when_all(std::move(arrivals));
    co_return departures;
  }

  HostId array = 0;
  ElementCodec codec;
  Moves moves;
};

/// A node learns of moves, and as a home passes messages on again.
struct Settle {
  using Kind = Call;

  void apply_to(ShardActor& actor) const {
    take_note(actor.shard, news);
    for (const Migration& move : moves) {
      redirect(address_here(array, move), actor.shard.node_of(move.index));
    }
  }

  HostId array = 0;
  Moves moves;  ///< As in `Hold`, whether they have been made or not.
  News news;
};

/// Each node has its own message.
template <class Message>
Task<> ask_each(HostId array, const std::map<int, Message>& messages) {
  std::vector<Task<>> answers;
  answers.reserve(messages.size());
  for (const auto& [node, message] : messages)
    answers.push_back(shard_on(array, node).ask(message));
  return when_all(std::move(answers));
}

/// On the head. Gives the moves that have to be tried again. `verb` is for the `ChangeTurn`.
Task<Moves> move_idle_elements(HostId array, Moves moves, ElementCodec codec,
                               const char* verb = "migrate") {
  ChangeTurn turn(array, verb);
  co_await turn;
  const ArrayShard& head = shard_of(array);
  std::erase_if(moves,
                [&](const Migration& move) { return head.node_of(move.index) == move.node; });
  if (moves.empty()) co_return moves;
  std::ranges::sort(moves, {}, &Migration::index);
  std::map<int, Moves> by_node;
  std::map<int, Hold> holds;
  const auto hold_on = [&](int node) -> Hold& {
    return holds.try_emplace(node, Hold{array}).first->second;
  };
  for (const Migration& move : moves) {
    by_node[head.node_of(move.index)].push_back(move);
    hold_on(head.placement().node_of(move.index)).moves.push_back(move);
  }
  // Every node has to hear once that this array migrates.
  for (int node = 0; !head.migrates() && node < node_count(); ++node) hold_on(node);
  co_await ask_each(array, holds);

  std::vector<Task<DepartureReport>> asked;
  asked.reserve(by_node.size());
  for (auto& [node, own] : by_node) {
    const Depart depart{array, codec, std::move(own)};
    asked.push_back(shard_on(array, node).ask(depart));
  }
  const std::vector<DepartureReport> answers = co_await when_all(std::move(asked));

  Moves made;
  Moves busy;
  for (const DepartureReport& departures : answers) {
    std::ranges::copy(departures.made, std::back_inserter(made));
    std::ranges::copy(departures.busy, std::back_inserter(busy));
  }
  std::map<int, Settle> settlements;
  for (auto& [node, news] : publish(shard_of(array), made)) {
    settlements[node] = {.array = array, .news = std::move(news)};
  }
  for (auto& [node, hold] : holds) {
    if (hold.moves.empty()) continue;
    settlements[node].array = array;
    settlements[node].moves = std::move(hold.moves);
  }
  co_await ask_each(array, settlements);
  co_return busy;
}

struct MigrateIdle {
  using Kind = Call;

  Task<Moves> apply_to(ShardActor& /*head*/) {
    return move_idle_elements(array, std::move(moves), codec, nullptr);
  }

  HostId array = 0;
  ElementCodec codec;
  Moves moves;
};

Address address_of_resident(HostId array, const Migration& move) {
  return {array, static_cast<std::uint32_t>(move.index), shard_of(array).node_of(move.index)};
}

Task<> pause_and_wake(Address element, Waiter& waiter) {
  co_await pause(element);
  waiter.wake();
}

/// Has busy elements pause after their handlers, so that even one that is never idle can move. It
/// ends with the first: another may be waiting for that one.
Task<> pause_any(HostId array, const Moves& busy) {
  Waiter first;
  std::vector<Task<>> pausing;
  pausing.reserve(busy.size());
  for (const Migration& move : busy) {
    pausing.push_back(pause_and_wake(address_of_resident(array, move), first));
  }
  co_await first;
}

struct Migrate {
  using Kind = Call;

  Task<> apply_to(ShardActor& /*head*/) { return run(std::move(*this)); }

  static Task<> run(Migrate self) {
    const HostId array = self.array;
    Moves busy = co_await move_idle_elements(array, self.moves, self.codec);
    const Moves paused = busy;
    std::exception_ptr refusal;
    try {
      while (!busy.empty()) {
        co_await pause_any(array, busy);
        busy = co_await move_idle_elements(array, busy, self.codec);
      }
    } catch (const std::logic_error&) {
      refusal = std::current_exception();
    }
    // Any that has stayed after all goes on where it is.
    for (const Migration& move : paused) resume(address_of_resident(array, move));
    if (refusal) std::rethrow_exception(refusal);
  }

  HostId array = 0;
  ElementCodec codec;
  Moves moves;
};

}  // namespace

void check_moves(HostId array, Moves moves) {
  const Index size = shard_of(array).size();
  std::ranges::sort(moves, {}, &Migration::index);
  for (const Migration& move : moves) {
    if (move.index >= size) {
      throw std::out_of_range(
          fmt::format("index {} is beyond the end of an array of {}", move.index, size));
    }
    if (move.node < 0 || move.node >= node_count()) {
      throw std::out_of_range(
          fmt::format("cannot move element {} to node {}: the nodes are 0 to {}", move.index,
                      move.node, node_count() - 1));
    }
  }
  if (const auto twice = std::ranges::adjacent_find(moves, {}, &Migration::index);
      twice != moves.end()) {
    throw std::invalid_argument(fmt::format("element {} is in two of the moves", twice->index));
  }
}

Task<> migrate_elements(HostId array, Moves moves, ElementCodec codec) {
  check_moves(array, moves);
  if (moves.empty()) co_return;
  const Migrate migrate{array, codec, std::move(moves)};
  co_await head_of(array).ask(migrate);
}

Task<Moves> migrate_idle_elements(HostId array, Moves moves, ElementCodec codec) {
  const MigrateIdle migrate{array, codec, std::move(moves)};
  return head_of(array).ask(migrate);
}

}  // namespace orrery::detail
