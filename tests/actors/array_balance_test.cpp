// Migration and balancing of arrays that have no timeline.

#include <orrery/actor.hpp>
#include <orrery/random.hpp>
#include <orrery/shuffle.hpp>

#include "actors/groups.hpp"

namespace {

using namespace orrery;

struct Number {
  int sender = 0;
  int value = 0;
};
struct Nap {};
struct Burst {
  int first = 0;
};

/// Whether an element lives on the node that is asked.
struct Hosts {
  using Kind = detail::Call;
  Index index = 0;

  bool apply_to(detail::ShardActor& actor) const {
    return std::ranges::binary_search(actor.shard.residents(), index);
  }
};

/// Counts the numbers that come out of turn.
struct Listener {
  std::map<int, int> next;
  int out_of_turn = 0;

  void on(Number number) { out_of_turn += number.value == next[number.sender]++ ? 0 : 1; }
  Task<> on(Nap /*nap*/) { return sleep_for(std::chrono::microseconds(200)); }
  void on(Burst burst) const {
    const Array<Listener> all = this_array<Listener>();
    for (int i = 0; i < 50; ++i) {
      all[(this_index() + 1) % all.size()].send(
          Number{static_cast<int>(this_index()), burst.first + i});
    }
  }
  int heard() const {
    int total = 0;
    for (const auto& from : next) total += from.second;
    return total;
  }
  /// Of all elements, as this one's node gives their places.
  Task<int> count_misplaced() const {
    const Array<Listener> all = this_array<Listener>();
    int misplaced = 0;
    for (Index i = 0; i < all.size(); ++i) {
      const int node = co_await all.node_of(i);
      const bool is_there = co_await detail::shard_on(all.handle().id, node).ask(Hosts{i});
      misplaced += is_there ? 0 : 1;
    }
    co_return misplaced;
  }
  Task<std::int64_t> add_nodes(Member me) const {
    co_return co_await me.all_reduce(this_node(), sum);
  }
};

struct Work {};

/// The first half of 40 take nine times as long, in virtual time.
struct Worker {
  int done = 0;

  void work() {
    charge(Duration(this_index() < 20 ? 9e-3 : 1e-3));
    ++done;
  }
  void on(Work /*work*/) { work(); }
  Task<> work_later() {
    co_await sleep_for({});
    work();
  }
};

struct Spin {};
struct Halt {};

/// Its mailbox is never empty.
struct Spinner {
  int spins = 0;
  bool halted = false;

  Task<> on(Spin spin) {
    co_await sleep_for(std::chrono::microseconds(50));
    ++spins;
    if (!halted) self<Spinner>().send(spin);
  }
  int on(Halt /*halt*/) {
    halted = true;
    return spins;
  }
};

struct Sized {
  explicit Sized(const std::vector<char>& given) : data(given.data()) {}
  const char* data;
};

Task<> talk_while_moving() {
  const auto listeners = co_await spawn_array<Listener>(7);
  Random random(3, 0);
  for (int round = 0; round < 10; ++round) {
    listeners.broadcast(Burst{50 * round});
    listeners[round % 7].send(Nap{});
    std::vector<Migration> moves(7);
    for (Index i = 0; i < 7; ++i) moves[i] = {i, static_cast<int>(random.below(node_count()))};
    Task<> moving = listeners.migrate(moves);
    for (Index i = 0; i < 7; ++i) listeners[i].send(Number{-1, round});
    co_await moving;
    for (const Migration& move : moves) {
      const int node = co_await listeners.node_of(move.index);
      CHECK(node == move.node);
    }
  }
  co_await quiescence();
  const auto misplaced = co_await listeners.reduce(&Listener::count_misplaced, sum);
  const auto heard = co_await listeners.reduce(&Listener::heard, sum);
  const auto out_of_turn = co_await listeners.reduce(&Listener::out_of_turn, sum);
  CHECK((misplaced == 0 && heard == 7 * 510 && out_of_turn == 0));
}

}  // namespace

TEST_CASE("each sender's order holds while both ends move, busy or not", "[everywhere]") {
  test::run_everywhere(talk_while_moving);
}

TEST_CASE("so it does among nodes too many to be told of every move") {
  run_shuffled({.nodes = detail::few_nodes + 3}, 10, talk_while_moving);
}

TEST_CASE("moves and growth that start together all take place, and a group follows its members",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto listeners = co_await spawn_array<Listener>(4);
    const auto group = co_await make_group(listeners);
    co_await when_all(listeners.migrate(0, test::last_node()), listeners.migrate(3, 0),
                      listeners.migrate(1, test::last_node()), listeners.migrate(2, 0));
    const std::vector<std::int64_t> totals = co_await group.run(&Listener::add_nodes);
    CHECK(totals == std::vector<std::int64_t>(4, 2 * test::last_node()));

    const auto grown =
        co_await when_all(listeners.grow(3), listeners.migrate(1, 0), listeners.grow(2));
    const int node = co_await listeners.node_of(1);
    CHECK((std::get<0>(grown) == 4 && std::get<2>(grown) == 7 && node == 0));
  });
}

TEST_CASE("an element that is never idle moves, with its mailbox", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto spinners = co_await spawn_array<Spinner>(2);
    for (int i = 0; i < 3; ++i) spinners.broadcast(Spin{});
    for (int node = 0; node < 2 * node_count(); ++node) {
      const std::vector<Migration> moves{{0, node % node_count()}, {1, (node + 1) % node_count()}};
      co_await spinners.migrate(moves);
      const int host = co_await spinners.node_of(0);
      CHECK(host == node % node_count());
    }
    const int when_halted = co_await spinners[0].ask(Halt{});
    spinners[1].send(Halt{});
    co_await quiescence();
    const int at_last = co_await spinners[0].ask(Halt{});
    CHECK(at_last == when_halted + 3);
  });
}

TEST_CASE("balancing evens out the time of messages, calls and coroutines") {
  const int way = GENERATE(0, 1, 2);
  const auto root = [](int how) -> Task<> {
    const auto workers = co_await spawn_array<Worker>(40);
    const std::size_t at_first = co_await workers.balance();
    CHECK(at_first == 0);
    for (int round = 0; round < 2; ++round) {
      for (Index i = 0; i < 40 && how == 0; ++i) workers[i].send(Work{});
      if (how == 1) co_await workers.for_each(&Worker::work);
      if (how == 2) co_await workers.for_each(&Worker::work_later);
      co_await quiescence();
      const std::size_t moved = co_await workers.balance();
      CHECK(moved == (round == 0 ? 9 : 0));  // From 180 and 20 to 99 and 101.
    }
    const auto done = co_await workers.reduce(&Worker::done, sum);
    CHECK(done == 80);
  };
  Runtime(test::on_switch(2)).run([&] { return root(way); });
}

TEST_CASE("a large shared argument is not copied for the caller's own node") {
  Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<> {
    std::vector<char> large(2 << 20, 'x');
    const auto place = reinterpret_cast<std::uintptr_t>(large.data());
    Task<Array<Sized>> spawning = spawn_array<Sized>(6, std::move(large));
    const Array<Sized> all = co_await spawning;
    const auto whole =
        co_await all.count([](Sized& one) { return one.data[(2 << 20) - 1] == 'x'; });
    const auto in_place = co_await all.count(
        [](Sized& one, std::uintptr_t first) {
          return reinterpret_cast<std::uintptr_t>(one.data) == first;
        },
        place);
    CHECK((whole == 6 && std::cmp_equal(in_place, 6 / node_count())));
  });
}
