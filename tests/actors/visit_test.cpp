#include <bit>
#include <numeric>

#include "groups.hpp"
#include "support/catch.hpp"

using namespace orrery;
using namespace std::chrono_literals;
using test::Player;

namespace {

/// Blocks differ in length, and some are empty.
int length_of(int rank) { return (rank * 7 + 5) % 12; }

/// Items are numbered through the whole group.
int first_of(int rank) { return rank == 0 ? 0 : first_of(rank - 1) + length_of(rank - 1); }

std::vector<int> items_of(int rank) {
  std::vector<int> items(length_of(rank));
  std::iota(items.begin(), items.end(), first_of(rank));
  return items;
}

std::vector<Tour> tours_for(int members) {
  if (!std::has_single_bit(static_cast<unsigned>(members))) return {Tour::ring};
  return {Tour::ring, Tour::cube};
}

/// How often an item has met each other, and a sum that shows the order of the meetings.
struct Met {
  std::array<std::uint8_t, 128> times{};
  double rounded = 0;

  void note(int other) {
    ++times.at(other);
    rounded += 1.0 / (3 + other);
  }
  Met& operator+=(const Met& more) {
    for (std::size_t i = 0; i < times.size(); ++i) times[i] += more.times[i];
    rounded += more.rounded;
    return *this;
  }
};

void expect_all_others(const std::vector<Met>& met, const Member& me) {
  for (int i = 0; i < std::ssize(met); ++i) {
    for (int other = 0; other < first_of(me.size()); ++other) {
      EXPECT(met[i].times.at(other) == (other == first_of(me.rank()) + i ? 0 : 1));
    }
  }
}

Task<> meet_slowly(int rank, const Meeting<int, Met>& meeting) {
  co_await sleep_for(1us * (rank % 3));
  EXPECT(meeting.own.front() == first_of(rank) + static_cast<int>(meeting.own_first));
  EXPECT(meeting.visitors.front() ==
         first_of(meeting.origin) + static_cast<int>(meeting.visitors_first));
  for (std::size_t i = 0; i < meeting.own.size(); ++i) {
    for (std::size_t j = meeting.at_home ? i + 1 : 0; j < meeting.visitors.size(); ++j) {
      meeting.own_sums[i].note(meeting.visitors[j]);
      meeting.visitor_sums[j].note(meeting.own[i]);
    }
  }
}

Task<std::vector<double>> all_visits(Player& /*player*/, Member me) {
  const std::vector<int> items = items_of(me.rank());
  std::vector<double> sums;
  for (const Tour tour : tours_for(me.size())) {
    std::vector<int> seen(first_of(me.size()));
    co_await me.visit(
        items,
        [&](Visitor<int> visitor) {
          EXPECT(visitor.items.front() ==
                 first_of(visitor.origin) + static_cast<int>(visitor.first));
          for (const int item : visitor.items) ++seen.at(item);
        },
        tour);
    EXPECT(std::ranges::count(seen, 1) == std::ssize(seen));

    std::vector<Met> shown(items.size());
    co_await me.virtual_broadcast(
        items, [&](std::size_t i, int other) { shown[i].note(other); }, tour);
    expect_all_others(shown, me);

    std::vector<Met> met(items.size());
    co_await me.symmetric_visit(
        items, met,
        [&](const Meeting<int, Met>& meeting) { return meet_slowly(me.rank(), meeting); }, tour);
    expect_all_others(met, me);
    for (const Met& each : met) sums.push_back(each.rounded);
  }
  co_return sums;
}

auto visit_all_sizes(const Options& options) {
  Runtime runtime(options);
  std::vector<std::vector<std::vector<double>>> sums;
  for (int members = 1; members <= 17; ++members) {
    sums.push_back(test::play(runtime, members, all_visits));
  }
  return sums;
}

template <Tour Way>
Task<std::size_t> count_pairs(Player& /*player*/, Member me) {
  const std::vector<int> items(48);
  std::vector<int> sums(48);
  std::size_t pairs = 0;
  co_await me.symmetric_visit(
      items, sums,
      [&](const Meeting<int, int>& meeting) {
        if (!meeting.at_home) pairs += meeting.own.size() * meeting.visitors.size();
      },
      Way);
  co_return pairs;
}

/// Blocks and sums take 0.4 ms a hop each, and a whole meeting takes 1 ms.
Task<double> time_busy_visit(Player& /*player*/, Member me) {
  const std::vector<double> items(50'000);
  std::vector<double> sums(items.size());
  co_await me.barrier();
  const Duration start = now();
  co_await me.symmetric_visit(items, sums, [](const Meeting<double, double>&) { charge(1ms); });
  co_return (now() - start).count();
}

Task<> visit_with_a_laggard(Player& /*player*/, Member me) {
  const std::vector<char> items(100'000);
  co_await me.visit(items, [&](Visitor<char>) { return sleep_for(me.rank() == 5 ? 10ms : 0ms); });
}

Task<> present_long_blocks(Player& /*player*/, Member me) {
  std::vector<long> elements(1300);
  std::iota(elements.begin(), elements.end(), 1300 * me.rank());
  std::vector<long> sums = elements;
  co_await me.virtual_broadcast(elements, [&](std::size_t i, long other) { sums[i] += other; });
  EXPECT(std::ranges::count(sums, 2600 * 2599 / 2) == 1300);
}

}  // namespace

TEST_CASE("visits meet every pair once, and give the same bits everywhere") {
  const auto reference = visit_all_sizes(test::on_switch(1));
  CHECK(visit_all_sizes({.nodes = 3, .transport = Transport::shm}) == reference);
  for (const int nodes : {2, 3, 5}) CHECK(visit_all_sizes({.nodes = nodes}) == reference);
  for (const int nodes : {4, 5, 17}) {
    CHECK(visit_all_sizes(test::on_switch(nodes, nodes)) == reference);
  }
}

TEST_CASE("the symmetric visit gives every member the same work") {
  Runtime runtime(test::on_switch(2));
  for (const int members : {2, 4, 8}) {
    const std::vector<std::size_t> even(members, 48 * 48 * (members - 1) / 2);
    CHECK(test::play(runtime, members, count_pairs<Tour::ring>) == even);
    CHECK(test::play(runtime, members, count_pairs<Tour::cube>) == even);
  }
}

TEST_CASE("the symmetric visit hides its transfers behind its meetings") {
  Runtime runtime(test::on_switch(15, {}, "crossbar,bandwidth=1GB/s"));
  // Eight meetings, and the last sums' way home.
  for (const double seconds : test::play(runtime, 15, time_busy_visit)) {
    CHECK(seconds == Approx(8.4e-3).epsilon(0.01));
  }
}

TEST_CASE("only a few blocks wait for a slow member of a ring") {
  Options options = test::on_switch(40);
  options.memory_cap = 900'000;
  Runtime runtime(options);
  CHECK_NOTHROW(test::play(runtime, 40, visit_with_a_laggard));
}

TEST_CASE("the virtual broadcast skips only the element itself in blocks of many tiles") {
  Runtime runtime({.nodes = 2});
  CHECK_NOTHROW(test::play(runtime, 2, present_long_blocks));
}
