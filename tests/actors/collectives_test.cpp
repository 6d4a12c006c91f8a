// Every collective against a serial reference.

#include <orrery/graph/repertoire.hpp>
#include <orrery/random.hpp>

#include <malloc.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "groups.hpp"
#include "support/catch.hpp"

using namespace orrery;
using graph::Collective;
using test::Player;

namespace {

using Numbers = std::vector<double>;
using Choice = std::optional<graph::Schedule>;

/// What `origin` has for `destination`. The sums of these round differently in every order.
Numbers block(int origin, int destination, int length) {
  Numbers numbers(length);
  for (int i = 0; i < length; ++i) {
    numbers[i] = (1 << (origin * 7 + i) % 16) / (3.0 + origin + 24 * destination + 576 * i);
  }
  return numbers;
}

Numbers joined(int blocks, const auto& block_at) {
  Numbers numbers;
  for (int i = 0; i < blocks; ++i) {
    const Numbers next = block_at(i);
    numbers.insert(numbers.end(), next.begin(), next.end());
  }
  return numbers;
}

/// The documented order: the left operand spans the largest power of two that leaves a rest.
Numbers folded(int first, int count, int length) {
  if (count == 1) return block(first, 0, length);
  const auto left = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - 1)));
  Numbers numbers = folded(first, left, length);
  std::ranges::transform(numbers, folded(first + left, count - left, length), numbers.begin(), sum);
  return numbers;
}

struct Data {
  Data(const Member& me, int block_length)
      : length(block_length),
        for_each(joined(me.size(), [&](int to) { return block(me.rank(), to, length); })),
        of_each(joined(me.size(), [&](int from) { return block(from, 0, length); })),
        total(folded(0, me.size(), length)) {}

  int length;
  Numbers for_each;
  Numbers of_each;
  Numbers total;
};

Task<> check_plain(Member me, Collective collective, int root, Choice choice, const Data& data) {
  const int rank = me.rank();
  const int length = data.length;
  const Numbers own = block(rank, 0, length);
  const Numbers& for_each = data.for_each;
  const Numbers& of_each = data.of_each;
  Numbers one(length);
  Numbers all(of_each.size());
  Numbers in_place = for_each;
  bool right = false;
  switch (collective) {
    case Collective::all_to_all_broadcast:
      co_await me.all_gather(own, all, choice);
      std::ranges::copy(own, in_place.begin() + rank * length);
      co_await me.all_gather(std::span(in_place).subspan(rank * length, length), in_place, choice);
      right = all == of_each && in_place == all;
      break;
    case Collective::complete_exchange:
      co_await me.complete_exchange(for_each, all, choice);
      co_await me.complete_exchange(in_place, in_place, choice);
      right = all == joined(me.size(), [&](int from) { return block(from, rank, length); }) &&
              in_place == all;
      break;
    case Collective::broadcast:
      co_await me.broadcast(own, one, root, choice);
      right = one == block(root, 0, length);
      break;
    case Collective::gather:
      co_await me.gather(own, all, root, choice);
      right = all == (rank == root ? of_each : Numbers(all.size()));
      break;
    case Collective::scatter:
      co_await me.scatter(for_each, one, root, choice);
      right = one == block(root, rank, length);
      break;
    case Collective::reduce:
      co_await me.reduce(own, one, sum, root, choice);
      right = one == (rank == root ? data.total : Numbers(length));
      break;
    case Collective::all_reduce:
      all = own;
      co_await me.all_reduce(own, one, sum, choice);
      co_await me.all_reduce(all, all, sum, choice);
      right = one == data.total && all == one;
      break;
    case Collective::scan:
      all = own;
      co_await me.scan(own, one, sum, choice);
      co_await me.scan(all, all, sum, choice);
      right = one == folded(0, rank + 1, length) && all == one;
      break;
  }
  if (right) co_return;
  throw std::runtime_error(std::string(name_of(collective)) + " is wrong by " +
                           (choice ? choice->name() : "default"));
}

/// Each collective with each of its schedules, and with the default.
Task<> check_schedules(Member me, int root, const Data& data) {
  for (int kind = 0; kind <= static_cast<int>(Collective::scan); ++kind) {
    const auto collective = static_cast<Collective>(kind);
    const auto schedules = graph::candidates(collective, me.mesh(), root);
    if (schedules.front().goal().root != root) continue;
    for (const graph::Schedule& schedule : schedules) {
      co_await check_plain(me, collective, root, schedule, data);
    }
    co_await check_plain(me, collective, root, std::nullopt, data);
  }
}

std::string word(int origin, int destination = 0) {
  return std::string((origin * 5 + destination * 3) % 7, static_cast<char>('a' + origin));
}

std::vector<std::string> words(int count, const auto& word_at) {
  std::vector<std::string> all(count);
  for (int i = 0; i < count; ++i) all[i] = word_at(i);
  return all;
}

std::string sentence(int members) {
  std::string text;
  for (int rank = 0; rank < members; ++rank) text += word(rank);
  return text;
}

Task<> check_values(Member me) {
  const int rank = me.rank();
  const std::string own = word(rank);
  const auto of_each = words(me.size(), [](int from) { return word(from); });
  const auto for_each = words(me.size(), [&](int to) { return word(rank, to); });
  const auto for_me = words(me.size(), [&](int from) { return word(from, rank); });

  EXPECT(co_await me.all_gather(own) == of_each);
  EXPECT(co_await me.all_reduce(own, sum) == sentence(me.size()));
  EXPECT(co_await me.scan(own, sum) == sentence(rank + 1));
  EXPECT(co_await me.all_reduce(rank, maximum) == me.size() - 1);
  EXPECT(co_await me.complete_exchange(for_each) == for_me);
  for (const graph::Schedule& schedule :
       graph::candidates(Collective::complete_exchange, me.mesh())) {
    EXPECT(co_await me.complete_exchange(for_each, schedule) == for_me);
  }
  for (int root = 0; root < me.size(); ++root) {
    EXPECT(co_await me.broadcast(own, root) == word(root));
    EXPECT(co_await me.broadcast(rank, root) == root);
    EXPECT(co_await me.scatter(for_each, root) == word(root, rank));
    const auto gathered = co_await me.gather(own, root);
    const auto reduced = co_await me.reduce(own, sum, root);
    EXPECT(rank == root ? gathered == of_each : gathered.empty());
    EXPECT(rank == root ? reduced == sentence(me.size()) : !reduced);
  }
}

Task<> check_sparse(Member me) {
  const auto talks = [](int from, int to) { return (from * 3 + to * to) % 4 == 0; };
  std::map<int, std::string> outgoing;
  std::map<int, std::string> incoming;
  for (int other = 0; other < me.size(); ++other) {
    if (talks(me.rank(), other)) outgoing[other] = word(me.rank(), other);
    if (talks(other, me.rank())) incoming[other] = word(other, me.rank());
  }
  EXPECT(co_await me.sparse_exchange(outgoing) == incoming);
}

Task<> check_split(Member me) {
  // Another call starts while the split is under way.
  Task<Member> splitting = me.split(me.rank() % 3, -me.rank());
  co_await me.barrier();
  const Member third = co_await splitting;
  std::vector<int> ranks;
  for (int rank = me.size() - 1; rank >= 0; --rank) {
    if (rank % 3 == me.rank() % 3) ranks.push_back(rank);
  }
  // Both are under way at once.
  Task<std::vector<int>> few = third.all_gather(me.rank());
  Task<std::int64_t> all = me.all_reduce(1, sum);
  EXPECT(co_await all == me.size());
  EXPECT(co_await few == ranks);
  EXPECT(ranks.at(third.rank()) == me.rank());

  // A part of a part, in no regular order.
  const auto key_of = [](int rank) { return rank * rank % 7; };
  const Member shuffled = co_await third.split(0, key_of(me.rank()));
  std::ranges::stable_sort(ranks, {}, key_of);
  few = shuffled.all_gather(me.rank());
  EXPECT(co_await few == ranks);
}

Task<> check_exact_sum(Member me) {
  Numbers terms;
  for (int i = me.rank(); i < 41; i += me.size()) {
    terms.push_back(i == 40 ? 0.1 : std::ldexp(i % 2 == 0 ? 0.7 : -0.7, i / 2 * 40));
  }
  EXPECT(co_await me.exact_sum(terms) == 0.1);
}

Task<> everything(Player& /*player*/, Member me) {
  const Data one(me, 1);
  const Data some(me, 23);
  const Data none(me, 0);
  co_await check_schedules(me, 0, one);
  for (int root = 0; root < me.size(); ++root) {
    if (me.rank() == (root * 5) % me.size()) co_await sleep_for(std::chrono::microseconds(200));
    co_await check_schedules(me, root, some);
  }
  co_await check_schedules(me, 0, none);
  co_await check_values(me);
  co_await check_sparse(me);
  co_await check_split(me);
  co_await check_exact_sum(me);
  co_await me.barrier();
}

/// Aligned more strictly than messages are, and of a size that divides no chunk.
struct alignas(32) Wide {
  std::array<double, 12> lanes;
};

Task<> long_blocks(Player& /*player*/, Member me) {
  // A number beyond the least chunk and beyond those that go ahead; either side of the first
  // credit; and two credits.
  const std::vector<int> lengths{2049, 32'769, 81'920, 81'921, 125'001};
  for (const int length : std::span(lengths).first(me.size() <= 3 ? 5 : 2)) {
    const Data data(me, length);
    co_await check_schedules(me, 0, data);
  }

  std::vector<Wide> wide(3000, Wide{{1.0 + me.rank()}});
  const auto add = [weight = 1.0](const Wide& left, const Wide& right) {
    EXPECT(reinterpret_cast<std::uintptr_t>(&left) % 32 +
               reinterpret_cast<std::uintptr_t>(&right) % 32 ==
           0);
    return Wide{{left.lanes[0] + weight * right.lanes[0]}};
  };
  co_await me.all_reduce(wide, wide, add);
  for (const Wide& each : wide) EXPECT(each.lanes[0] * 2 == me.size() * (me.size() + 1));
}

/// Two members are in many parts together, and call on those in opposite orders.
Task<> many_parts(Player& /*player*/, Member me) {
  constexpr int count = 100;
  std::vector<Member> parts;
  for (int i = 0; i < count; ++i) {
    const Member part = co_await me.split(i * i % 251, me.rank());
    parts.push_back(part);
  }
  for (int turn = 0; turn < count; ++turn) {
    const int i = me.rank() == 0 ? turn : count - 1 - turn;
    const int heard = co_await parts[i].broadcast(i, 0);
    EXPECT(heard == i);
  }
}

int scrambled_key(int rank) { return static_cast<int>(Random(5, rank, 0).below(1000)); }

/// A group whose ranks follow no pattern, and are too many for each member to be given them.
Task<> in_disorder(Player& /*player*/, Member whole) {
  const Member me = co_await whole.split(0, scrambled_key(whole.rank()));
  std::vector<int> ranks(me.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, {}, scrambled_key);
  Task<std::vector<int>> all = me.all_gather(whole.rank());
  co_await check_sparse(me);
  EXPECT(co_await all == ranks);

  const std::array own{me.rank()};
  std::array sums{0};
  const auto meet = [](const Meeting<int, int>& meeting) {
    if (meeting.at_home) return;
    meeting.own_sums[0] += meeting.visitors[0];
    meeting.visitor_sums[0] += meeting.own[0];
  };
  co_await me.symmetric_visit(own, sums, meet);
  EXPECT(sums[0] == (me.size() * (me.size() - 1) / 2) - me.rank());

  const Data some(me, 3);
  for (const int root : {0, 0, 17}) co_await check_schedules(me, root, some);
  co_await check_split(me);
}

Task<> pass_values(Player& /*player*/, Member me) { return check_values(std::move(me)); }

Task<> split_and_leave(Player& /*player*/, Member me) {
  for (int time = 0; time < 50; ++time) co_await me.split(0, scrambled_key(me.rank()));
}

/// The first member has its seat, and gives up while others still wait for theirs.
Task<> split_and_give_up(Player& /*player*/, Member me) {
  co_await me.split(0, scrambled_key(me.rank()));
  if (me.rank() == 0) throw std::runtime_error("given up");
}

Task<> cut_splits_short() {
  for (int time = 0; time < 50; ++time) {
    const auto group = co_await spawn_group<Player>(200);
    bool has_failed = false;
    try {
      co_await group.run(split_and_give_up);
    } catch (const ActorError&) {
      has_failed = true;
    }
    EXPECT(has_failed);
    co_await group.destroy();
  }
}

void check_all_sizes(const Options& options) {
  Runtime runtime(options);
  for (int members = 1; members <= 17; ++members) {
    CAPTURE(options.nodes, members, options.shuffle.value_or(0));
    REQUIRE_NOTHROW(test::play(runtime, members, everything));
  }
}

}  // namespace

TEST_CASE("every collective equals its serial reference on every real transport") {
  constexpr std::array node_counts{2, 1, 3, 5};
  std::size_t turn = 0;
  for (const test::NetworkKind& kind : test::networks()) {
    if (kind.options.transport == Transport::emulated_switch) continue;
    INFO(kind.name);
    check_all_sizes(test::runtime_options(kind, node_counts.at(turn++ % node_counts.size())));
  }
}

TEST_CASE("a large group that is split in no order finds its members") {
  for (const Options& options : {Options{.nodes = 1}, Options{.nodes = 2}, Options{.nodes = 3},
                                 test::on_switch(5, 1), test::on_switch(70, 2)}) {
    Runtime runtime(options);
    CHECK_NOTHROW(test::play(runtime, 75, in_disorder));
    CHECK(runtime.dead_letters() == 0);
  }
}

TEST_CASE("such a group leaves nothing behind") {
  Runtime runtime;
  const auto group = runtime.run([] { return spawn_group<Player>(200); });
  const auto heap_after_splits = [&] {
    runtime.run([&] { return group.run(split_and_leave); });
    return mallinfo2().uordblks;
  };
  const std::size_t before = heap_after_splits();
  CHECK(heap_after_splits() < before + 30'000);  // Fifty lists of ranks would be 60,000 or more.
}

TEST_CASE("nor does a split that is cut short, once its group is destroyed") {
  Runtime runtime;
  const auto heap_after_splits = [&] {
    runtime.run(cut_splits_short);
    return mallinfo2().uordblks;
  };
  const std::size_t before = heap_after_splits();
  CHECK(heap_after_splits() < before + 30'000);
}

TEST_CASE("more nodes than are priced in full agree on their schedules") {
  Runtime runtime({.nodes = 67, .transport = Transport::shm});
  CHECK_NOTHROW(test::play(runtime, 67, pass_values));
}

Task<std::string> short_pick(test::Player& /*player*/, Member me) {
  co_return me.pick(Collective::complete_exchange, 8).name();
}

TEST_CASE("nodes that take turns on a core exchange short blocks in one step, to the same result") {
  cpu_set_t before;
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  const Options crowded{.nodes = 5, .transport = Transport::threads};
  {
    Runtime runtime(crowded);
    CHECK(test::play(runtime, 5, short_pick).front() == "at-once");
  }
  check_all_sizes(crowded);
  sched_setaffinity(0, sizeof before, &before);
}

TEST_CASE("every collective equals its serial reference on the switch, in any order of delivery") {
  check_all_sizes(test::on_switch(17));
  for (const int nodes : {5, 17}) check_all_sizes(test::on_switch(nodes, nodes));
}

TEST_CASE("the parts of different splits do not take each other's messages") {
  Runtime runtime(test::on_switch(2));
  REQUIRE_NOTHROW(test::play(runtime, 2, many_parts));
}

TEST_CASE("collectives work on groups that are meshes, and on every fabric") {
  Runtime runtime(test::on_switch(5, 1));
  for (const Mesh mesh : {Mesh{2, 2}, {3, 5}, {4, 4}, {4, 6}}) {
    CAPTURE(mesh.rows, mesh.columns);
    REQUIRE_NOTHROW(runtime.run([&] { return test::play(mesh, everything); }));
  }
  for (const test::NetworkKind& kind : test::emulated_networks()) {
    INFO(kind.name);
    Runtime emulation(test::runtime_options(kind, 8));
    REQUIRE_NOTHROW(test::play(emulation, 8, everything));
  }
}

TEST_CASE("collectives carry long blocks on every transport") {
  std::vector<Options> networks{
      {.nodes = 3, .transport = Transport::shm, .memory = {.ring_bytes = 64 << 10}},
      {.nodes = 2},
      test::on_switch(3, 1)};
  if (const test::NetworkKind first = test::networks().front();
      first.options.transport == Transport::mpi) {
    networks = {test::runtime_options(first, 2)};
  }
  for (const Options& options : networks) {
    Runtime runtime(options);
    for (const int members : {2, 3, 4}) REQUIRE_NOTHROW(test::play(runtime, members, long_blocks));
  }
}
