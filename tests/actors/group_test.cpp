// Groups themselves, and what happens when their members go wrong.

#include <orrery/graph/repertoire.hpp>
#include <orrery/timeline.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <future>
#include <numeric>

#include "groups.hpp"
#include "support/catch.hpp"

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using graph::Collective;
using test::Player;

namespace {

struct Ask {};

class Counter {
 public:
  Counter(Index rank, int scale) : count_(static_cast<int>(rank) * scale) {}

  int on(Ask /*ask*/) const { return count_; }

  Task<std::array<int, 3>> add_all(Member me, int extra) {
    count_ = co_await me.all_reduce(count_ + extra, std::plus<>());
    co_return std::array{me.row(), me.column(), this_node()};
  }

 private:
  int count_;
};

Task<> count_on_a_mesh() {
  const Group<Counter> group = co_await spawn_group<Counter>(Mesh{2, 3}, 10);
  const auto places = co_await group.run(&Counter::add_all, 1);
  for (int rank = 0; rank < 6; ++rank) {
    CHECK(places.at(rank) == std::array{rank / 3, rank % 3, rank / 2});
  }
  EXPECT(co_await group[4].ask<Ask>() == 156);
  co_await group.destroy();
}

Task<> count_on_a_cyclic_array() {
  const Array<Counter> array = co_await spawn_array<Counter>(Layout::cyclic(5), 1);
  const Group<Counter> group = co_await make_group(array);
  const auto places = co_await group.run(&Counter::add_all, 0);
  CHECK(places.at(4) == std::array{0, 4, 1});
  EXPECT(co_await array[3].ask<Ask>() == 10);
}

Task<int> count_members(Player& /*player*/, Member me) { co_return co_await me.all_reduce(1, sum); }

struct Nomad {
  Task<int> add_nodes(Member me) const { co_return co_await me.all_reduce(this_node(), sum); }
};

Task<> count_between_moves() {
  const Group<Nomad> group = co_await spawn_group<Nomad>(3);
  Timeline timeline(group.members(), {.lookahead = 1});
  for (const int node : {0, 2, 1, 0}) {
    co_await timeline.migrate(0, node);
    const std::vector<int> sums = co_await group.run(&Nomad::add_nodes);
    CHECK(sums == std::vector(3, node + 1 + 2));
  }
}

/// What `script` fails with on four members. The group has to work afterwards.
Task<std::string> failure_then_success(test::Script<void> script) {
  const auto group = co_await spawn_group<Player>(4);
  std::string failure;
  try {
    co_await group.run(script);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  const std::vector<int> counts = co_await group.run(count_members);
  CHECK(counts == std::vector(4, 4));
  co_return failure;
}

std::string failure_in(test::Script<void> script) {
  Runtime runtime(test::on_switch(3, 7));
  return runtime.run([&] { return failure_then_success(script); });
}

/// Member 2 makes one call, and the others another.
template <auto Odd, auto Usual>
Task<> one_differs(Player& /*player*/, Member me) {
  std::array<int, 8> in{};
  std::array<int, 8> out{};
  if (me.rank() == 2) {
    co_await Odd(me, in, out);
  } else {
    co_await Usual(me, in, out);
  }
}

using Ints = std::span<int>;

Task<> barrier(const Member& me, Ints /*in*/, Ints /*out*/) { return me.barrier(); }
Task<> nothing(const Member& /*me*/, Ints /*in*/, Ints /*out*/) { return {}; }
template <int Length>
Task<> add(const Member& me, Ints in, Ints out) {
  return me.all_reduce(in.first(Length), out.first(Length), sum);
}
Task<> add_floats(const Member& me, Ints /*in*/, Ints /*out*/) {
  co_await me.all_reduce(1.0F, std::plus<>());
}
template <int Root>
Task<> announce(const Member& me, Ints in, Ints /*out*/) {
  return me.broadcast(in, in, Root);
}
Task<> announce_as_root(const Member& me, Ints in, Ints /*out*/) {
  return me.broadcast(in, in, me.rank());
}
Task<> give_up(const Member& /*me*/, Ints /*in*/, Ints /*out*/) {
  throw std::runtime_error("out of patience");
}

template <class Call>
Task<> make_call(const Member& me, Ints in, Ints out) {
  return Call{}(me, in, out);
}

template <class Call>
std::string refusal(Call /*call*/) {
  return failure_in(one_differs<make_call<Call>, barrier>);
}

Task<double> leave_barrier(Player& /*player*/, Member me) {
  co_await sleep_for(me.rank() == me.size() / 2 ? 1s : 0s);
  co_await me.barrier();
  co_return now().count();
}

Task<> broadcast_to_a_laggard(Player& /*player*/, Member me) {
  std::vector<char> data(256 << 10);
  for (int round = 0; round < 200; ++round) {
    if (me.rank() == 1) co_await sleep_for(1ms);
    co_await me.broadcast(data, data, 0);
  }
}

/// Each block is several times the memory cap, and each receiver is late.
Task<> send_long_blocks_one_way(Player& /*player*/, Member me) {
  const auto numbers_from = [](int start) {
    std::vector<int> numbers(3'000'001);
    std::iota(numbers.begin(), numbers.end(), start);
    return numbers;
  };
  const std::vector<int> own = numbers_from(me.rank());
  std::vector<int> all(own.size() * me.size());
  const std::span first = std::span(all).first(own.size());
  co_await sleep_for(me.rank() == 0 ? 0ms : 50ms);
  co_await me.broadcast(own, first, 0);
  EXPECT(std::ranges::equal(first, numbers_from(0)));
  co_await sleep_for(me.rank() == 0 ? 50ms : 0ms);
  co_await me.gather(own, all, 0);
  for (int rank = 0; rank < me.size() && me.rank() == 0; ++rank) {
    EXPECT(std::ranges::equal(std::span(all).subspan(rank * own.size(), own.size()),
                              numbers_from(rank)));
  }
  co_await me.scan(own, first, maximum);
  EXPECT(std::ranges::equal(first, own));
}

int number_for(int call, int from, int to, std::size_t place) {
  return static_cast<int>(place * 1000) + (call * 25) + (from * 5) + to;
}

/// Makes each kind of call that can lend, and a reduction. The output starts `gap` elements after
/// the input does, so they may overlap.
Task<> exchange_numbers(Member me, int call, std::size_t length, std::size_t gap) {
  const std::size_t total = length * me.size();
  std::vector<int> memory(gap + total);
  const std::span in = std::span(memory).first(total);
  const std::span out = std::span(memory).last(total);
  const auto fill = [&] {
    for (std::size_t i = 0; i < total; ++i) {
      in[i] = number_for(call, me.rank(), static_cast<int>(i / length), i % length);
    }
  };
  const auto holds_blocks_for = [&](int to) {
    for (std::size_t i = 0; i < total; ++i) {
      if (out[i] != number_for(call, static_cast<int>(i / length), to, i % length)) return false;
    }
    return true;
  };
  fill();
  co_await me.complete_exchange(in, out);
  EXPECT(holds_blocks_for(me.rank()));
  fill();
  co_await me.all_gather(in.first(length), out);
  EXPECT(holds_blocks_for(0));
  fill();
  co_await me.all_reduce(in.first(length), out.first(length), maximum);
  for (std::size_t i = 0; i < length; ++i) EXPECT(out[i] == number_for(call, me.size() - 1, 0, i));
}

Task<> repeat_short_calls(Player& /*player*/, Member me) {
  for (const std::size_t length : std::array<std::size_t, 5>{1, 2, 3, 500, 2}) {
    const std::array<std::size_t, 5> gaps{5000, 5000, 0, 1, 5000};
    for (int call = 0; call < 5; ++call) co_await exchange_numbers(me, call, length, gaps.at(call));
  }
  for (int call = 0; call < 3 * me.size(); ++call) {
    const int root = call / 3;
    Task<int> first = me.all_reduce(call, maximum);
    Task<int> second = me.all_reduce(me.rank(), minimum);
    Task<int> third = me.broadcast(call + me.rank(), root);
    Task<int> fourth = me.scan(call + me.rank(), maximum);
    EXPECT(co_await second == 0);
    EXPECT(co_await first == call);
    EXPECT(co_await third == call + root);
    EXPECT(co_await fourth == call + me.rank());
  }
}

Task<> differ_after_repeats(Player& /*player*/, Member me) {
  for (int call = 0; call < 3; ++call) {
    co_await me.all_reduce(1, maximum);
    co_await me.all_reduce(1.0F, maximum);
  }
  if (me.rank() == 0) co_await me.all_reduce(1, maximum);
  if (me.rank() == 1) co_await me.all_reduce(1.0F, maximum);
}

/// Enough calls for both ways of a trial, with the output at several places in a page.
Task<> repeat_long_calls(Player& /*player*/, Member me) {
  constexpr std::size_t length = 40 << 10;
  const std::size_t apart = length * me.size();
  const std::array<std::size_t, 5> gaps{apart, apart + 4, 0, 7, apart + 1};
  for (int call = 0; call < 20; ++call) {
    co_await exchange_numbers(me, call, length, gaps.at(call % gaps.size()));
  }
}

/// The odd members lend blocks of several chunks, which replace those that the even ones send.
Task<> exchange_partly_in_place(Player& /*player*/, Member me) {
  constexpr std::size_t length = 200 << 10;
  const std::size_t gap = me.rank() % 2 == 0 ? 0 : length * me.size();
  co_await exchange_numbers(me, 0, length, gap);
}

/// The first member gives up a call and spoils its block, before the second has come to read it.
Task<> abandon_long_call(Player& /*player*/, Member me) {
  std::vector<int> own(1 << 18, 1);
  std::vector<int> all(2 * own.size());
  if (me.rank() == 0) {
    std::ignore = me.all_gather(own, all);
    std::ranges::fill(own, 0);
  }
  co_await quiescence();
  if (me.rank() == 1) co_await me.all_gather(own, all);
}

/// For this thread, and for those that it starts.
bool forbid_reading_other_processes() {
  std::array<sock_filter, 4> filter{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                     {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_process_vm_readv},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

Task<std::string> name_picks(Player& /*player*/, Member me) {
  std::string names;
  for (std::size_t bytes = 1; bytes < 1'000'000; bytes *= 2) {
    names += me.pick(Collective::complete_exchange, bytes).name() + " ";
  }
  co_return names;
}

}  // namespace

TEST_CASE("a group runs a coroutine on each member and gives the results by rank") {
  Runtime runtime({.nodes = 3});
  runtime.run(count_on_a_mesh);
  runtime.run(count_on_a_cyclic_array);
  CHECK(runtime.dead_letters() == 0);
}

TEST_CASE("a group plays on after a member has migrated") {
  Runtime(GENERATE(Options{.nodes = 3}, test::on_switch(3, 1))).run(count_between_moves);
}

TEST_CASE("a group needs members, and a mesh that fits") {
  CHECK_THROWS_WITH(Runtime().run([] { return spawn_group<Player>(0); }), Contains("1x0 members"));
  CHECK_THROWS_WITH(Runtime().run([] { return spawn_group<Player>(Mesh{-2, -2}); }),
                    Contains("-2x-2 members"));
  Runtime runtime;
  const auto array = runtime.run([] { return spawn_array<Player>(5); });
  CHECK_THROWS_WITH(runtime.run([&] { return make_group(array, {2, 2}); }),
                    Contains("5 elements makes no group of 2x2"));
}

TEST_CASE("nobody leaves a barrier before the last has come") {
  Runtime runtime(test::on_switch(5, 3));
  for (int members = 1; members <= 17; ++members) {
    const double start = runtime.run([]() -> Task<double> { co_return now().count(); });
    CHECK(std::ranges::min(test::play(runtime, members, leave_barrier)) >= start + 1);
  }
}

TEST_CASE("a member's exception reaches the caller, and frees the others") {
  CHECK_THAT(failure_in(one_differs<give_up, barrier>),
             Contains("out of patience") && Contains("Player[2]"));
  CHECK_THAT(failure_in(one_differs<barrier, give_up>), Contains("out of patience"));
}

TEST_CASE("mismatched calls are an error that says who called what") {
  CHECK_THAT(
      failure_in(one_differs<barrier, add<2>>),
      Contains("member 2 called barrier") && Contains("called all-reduce with blocks of 8 bytes"));
  CHECK_THAT(failure_in(one_differs<add<3>, add<2>>), Contains("12 bytes") && Contains("8 bytes"));
  CHECK_THAT(failure_in(one_differs<add_floats, add<1>>), Contains("element type"));
  CHECK_THAT(failure_in(one_differs<announce<2>, announce<0>>), Contains("another root"));
}

TEST_CASE("a mismatch that no message shows is found at the end of the run") {
  CHECK_THAT(failure_in(one_differs<announce_as_root, announce_as_root>),
             Contains("did not make the same collective calls"));
}

TEST_CASE("a call that one member leaves out is a deadlock that names it") {
  Runtime runtime(GENERATE(Options{.nodes = 2}, test::on_switch(4)));
  CHECK_THROWS_WITH(test::play(runtime, 4, one_differs<nothing, add<2>>),
                    Contains("all-reduce") && Contains("source 2"));
}

TEST_CASE("arguments that do not fit are refused") {
  CHECK_THAT(refusal([](const Member& me, Ints in, Ints out) {
               return me.complete_exchange(in.first(7), out.first(7));
             }),
             Contains("7 elements is not 4 blocks"));
  CHECK_THAT(refusal([](const Member& me, Ints in, Ints out) { return me.all_gather(in, out); }),
             Contains("output has 8 elements, but has to hold 4 block(s) of 8"));
  CHECK_THAT(refusal([](const Member& me, Ints in, Ints) { return me.broadcast(in, in, 4); }),
             Contains("the root is 4"));
  CHECK_THAT(refusal([](const Member& me, Ints in, Ints out) {
               return me.complete_exchange(in, out, graph::direct_exchange(8));
             }),
             Contains("among 8 members"));
  CHECK_THAT(refusal([](const Member& me, Ints in, Ints out) {
               return me.symmetric_visit(in, out.first(3), [](const Meeting<int, int>&) {});
             }),
             Contains("3 sums for 8 items"));
  CHECK_THAT(refusal([](const Member& me, Ints, Ints) -> Task<> {
               co_await me.complete_exchange(std::vector<int>(3));
             }),
             Contains("3 values for 4 members"));
  CHECK_THAT(refusal([](const Member& me, Ints, Ints) -> Task<> {
               const std::map<int, int> outgoing{{9, 1}};
               co_await me.sparse_exchange(outgoing);
             }),
             Contains("no member 9"));
  CHECK_THAT(refusal([](const Member& me, Ints, Ints) -> Task<> {
               co_await me.all_gather(1, graph::tour_broadcast(Tour::cube, 4));
             }),
             Contains("cuts blocks into pieces"));
}

TEST_CASE("a root cannot run far ahead of those who receive") {
  Options options = test::on_switch(2);
  options.memory_cap = 12'000'000;
  Runtime runtime(options);
  CHECK_NOTHROW(test::play(runtime, 2, broadcast_to_a_laggard));
}

TEST_CASE("a long block waits for its receiver") {
  const int nodes = GENERATE(2, 3, 5);
  Runtime runtime({.nodes = nodes, .memory_cap = 5'000'000});
  CHECK_NOTHROW(test::play(runtime, nodes, send_long_blocks_one_way));
  CHECK(runtime.dead_letters() == 0);
}

TEST_CASE("calls that are repeated give new results, in place, overlapping or side by side") {
  const int nodes = GENERATE(1, 2, 3, 5);
  Runtime runtime({.nodes = nodes, .transport = GENERATE(Transport::threads, Transport::shm)});
  for (const int members : {nodes, 4}) {
    CHECK_NOTHROW(test::play(runtime, members, repeat_short_calls));
    CHECK_NOTHROW(test::play(runtime, members, repeat_long_calls));
  }
  CHECK(runtime.dead_letters() == 0);
}

TEST_CASE("some members may exchange long blocks in place while others do not") {
  const int nodes = GENERATE(1, 2, 3, 5);
  Runtime runtime({.nodes = nodes, .transport = GENERATE(Transport::threads, Transport::shm)});
  CHECK_NOTHROW(test::play(runtime, nodes, exchange_partly_in_place));
  CHECK(runtime.dead_letters() == 0);
}

TEST_CASE("a mismatch is found between calls that have both been made before") {
  Runtime runtime({.nodes = 2});
  CHECK_THROWS_WITH(test::play(runtime, 2, differ_after_repeats), Contains("element type"));
}

TEST_CASE("nobody gets the block of a call that has been given up") {
  Runtime runtime({.nodes = 2, .transport = GENERATE(Transport::threads, Transport::shm)});
  CHECK_THROWS_WITH(test::play(runtime, 2, abandon_long_call), Contains("deadlock"));
}

TEST_CASE("long blocks arrive where nodes may not read each other's memory") {
  std::future<void> run = std::async(std::launch::async, [] {
    EXPECT(forbid_reading_other_processes());
    Runtime runtime({.nodes = 3, .transport = Transport::threads});
    test::play(runtime, 3, repeat_long_calls);
  });
  CHECK_NOTHROW(run.get());
}

TEST_CASE("all members pick the same, and the pick follows the size of the blocks") {
  Runtime runtime(GENERATE(Options{.nodes = 3, .transport = Transport::shm},
                           test::on_switch(12, {}, "mesh:3x4")));
  const std::vector<std::string> picks = test::play(runtime, 12, name_picks);
  CHECK(picks == std::vector(12, picks.front()));
  if (!runtime.switch_report()) return;  // A real network's pick depends on the machine.
  CHECK_THAT(picks.front(), Catch::StartsWith("radix-2 ") && !Catch::EndsWith("radix-2 "));
}
