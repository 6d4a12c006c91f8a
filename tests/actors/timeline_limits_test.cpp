// Timelines at the edges of their rules: rounding, growth, and runs much shorter than the
// lookahead.

#include <orrery/actor.hpp>
#include <orrery/timeline.hpp>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

struct Tick {
  int number = 0;
};
struct Wake {};

struct Clock {
  int ticks = 0;
  double last = 0;

  void on(Tick tick, Event<Clock>& event) {
    if (event.now() < last) throw std::logic_error("time has gone back");
    last = event.now();
    ++ticks;
    const int next = tick.number + 1;
    if (next < 3000) event.at(next * 0.1, (event.index() + 1) % 6, Tick{next});
  }

  void on(Wake /*wake*/, Event<Clock>& event) {
    if (event.now() < last) throw std::logic_error("time has gone back");
    last = event.now();
    if (++ticks < 3) event.after(event.rng().exponential(20), Wake{});
  }
};

}  // namespace

TEST_CASE("ticks at multiples of 0.1 keep a lookahead of 0.1") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const auto clocks = co_await spawn_array<Clock>(6);
    Timeline time(clocks, {.lookahead = 0.1});
    time.schedule_all(0, Tick{});
    const TimelineReport report = co_await time.run();
    CHECK((report.events == 6 * 3000 && time.now() == 2999 * 0.1));

    const auto early = co_await spawn_array<Clock>(6);
    Timeline stricter(early, {.lookahead = 0.1 + 1e-12});
    stricter.schedule_all(0, Tick{});
    const ActorError error = co_await test::error_of(stricter.run());
    CHECK_THAT(error.what(), Contains("inside the lookahead"));
  });
}

TEST_CASE("an array grows and migrates between its timeline's runs, and not during one",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto clocks = co_await spawn_array<Clock>(6);
    Timeline time(clocks, {.lookahead = 0.1});
    time.schedule_all(0, Tick{});
    co_await time.run_until(1);
    Task<TimelineReport> running = time.run_until(20);
    Task<Index> growing = clocks.grow(1);
    Task<> moving = clocks.migrate(0, test::last_node());
    const ActorError growth = co_await test::error_of(std::move(growing));
    const ActorError move = co_await test::error_of(std::move(moving));
    co_await running;
    CHECK_THAT(growth.what(), Contains("cannot grow while its timeline runs"));
    CHECK_THAT(move.what(), Contains("cannot migrate while its timeline runs"));

    co_await clocks.migrate(0, test::last_node());
    growing = clocks.grow(4);  // The run waits for it.
    time.schedule_all(20, Tick{2999});
    const TimelineReport report = co_await time.run_until(21);
    CHECK(report.events == (6 * 10) + 10);
    co_await growing;
  });
}

// Were each run to pass over every event, this would take minutes.
TEST_CASE("many short runs under an infinite lookahead equal one long one") {
  const auto run = [](int runs) -> Task<double> {
    const auto clocks = co_await spawn_array<Clock>(200'000);
    Timeline time(clocks, {.lookahead = std::numeric_limits<double>::infinity()});
    time.schedule_all(0, Wake{});
    for (int i = 1; i <= runs; ++i) co_await time.run_until(10.0 * i / runs);
    co_await time.run();
    co_return co_await clocks.reduce(&Clock::last, sum);
  };
  const double expected = Runtime().run([&] { return run(1); });
  CHECK(Runtime().run([&] { return run(200'000); }) == expected);
  CHECK(Runtime({.nodes = 2}).run([&] { return run(300); }) == expected);
}
