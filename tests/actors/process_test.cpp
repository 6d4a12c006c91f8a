// What SimPy has no like of, or does otherwise; and processes in the elements of a timeline.

#include <orrery/actor.hpp>
#include <orrery/process.hpp>

#include <fmt/format.h>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

/// Runs one process, with some things to wait for.
struct Stage : Model {
  using Script = Process (*)(Stage&);

  explicit Stage(Script script) { start(script(*this)); }

  void note(std::string_view what) { diary += fmt::format("{}@{} ", what, now()); }

  Process use(Resource& resource, double time, std::string name, RequestOptions options = {}) {
    const Claim claim = co_await resource.acquire(options);
    note(name);
    co_await hold(time);
  }
  Process both(Resource& first, Resource& second) {
    const Claim one = co_await first.acquire();
    co_await hold(1);
    const Claim other = co_await second.acquire();
  }
  ProcessOf<int> fail_after(double time) {
    co_await hold(time);
    throw std::runtime_error("no luck");
  }
  ProcessOf<int> depth(int left) {
    if (left == 0) co_return 0;
    const int below = co_await depth(left - 1);
    co_return below + 1;
  }

  Resource fork{"fork", 1};
  Resource knife{"knife", 1};
  Store<std::unique_ptr<int>> box{"box"};
  Level tank{"tank", {.capacity = 10, .initial = 4}};
  Condition change{"change"};
  int tokens = 0;
  std::string diary;
};

/// Its diary, then why it failed if it did, and then who waits.
std::string outcome_of(Stage::Script script) {
  return Runtime().run([&] {
    return [](Stage::Script own) -> Task<std::string> {
      Simulation<Stage> stage(1, own);
      try {
        stage.run();
      } catch (const std::runtime_error& error) {
        stage->diary += error.what();
      }
      co_return stage->diary + stage->waiting();
    }(script);
  });
}

Process greet(Stage& stage, const std::string& name) {
  co_await hold(1);
  stage.note(name);
}

// The address sanitiser would keep their locals apart from the stack.
[[gnu::noinline, gnu::no_sanitize_address]] void greet_a_temporary(Stage& stage) {
  start(greet(stage, "Ada"));
}
#ifndef __clang__
[[gnu::noinline, gnu::no_sanitize_address]] void start_a_closure(Stage& stage) {
  start([&stage]() -> Process {
    co_await hold(1);
    stage.note("late");
  }());
}
#endif

Process pass_a_day() { co_await hold(24); }

struct Careless : Model {
  [[gnu::no_sanitize_address]] void run() { start(count(7)); }
  Process count(const int& number) {
    total += number;
    co_return;
  }

  int total = 0;
};

struct Referral {
  double since = 0;
};
struct Audit {};

/// Its times are multiples of a quarter, so that events and steps often tie.
struct Clinic : Model {
  double quarters(int bound) { return 0.25 * static_cast<double>(luck.below(bound)); }

  Process on(Referral referral) {
    const Claim bed = co_await beds.acquire({.patience = quarters(4)});
    digest = (digest * 31) + static_cast<std::uint64_t>(4 * (now() - referral.since));
    if (bed) co_return co_await hold(quarters(30));
    after(1 + quarters(3), array<Clinic>()[luck.below(array<Clinic>().size())], referral);
    if (luck.chance(0.1)) after(quarters(2), array<Clinic>()[index()], Audit{});
    if (luck.chance(0.02)) spawn<Clinic>(1, Audit{});
  }

  void on(Audit /*audit*/, Event<Clinic>& event) {
    digest = (digest * 31) + event.rng()() + beds.in_use();
    beds.set_capacity(static_cast<std::int64_t>(2 + event.rng().below(3)));
    if (index() == 3 && now() > 20) stop();
  }

  Process run() {
    for (;;) {
      co_await hold(quarters(8));
      start(on(Referral{now()}));
    }
  }

  std::string summary() const {
    return fmt::format("{} {} {};", digest, beds.utilisation(), beds.queue().mean());
  }

  Resource beds{"beds", 3};
  Random& luck = rng("luck");
  std::uint64_t digest = 0;
};

Task<std::string> run_clinics(double lookahead, int pauses) {
  const auto clinics = co_await spawn_array<Clinic>(7);
  Timeline timeline(clinics, {.lookahead = lookahead, .seed = 8});
  TimelineReport total;
  for (int pause = 1; pause <= pauses; ++pause) {
    const TimelineReport report = co_await timeline.run_until(35.0 * pause / pauses);
    total = {total.events + report.events, total.dropped + report.dropped, 0, report.next,
             total.births + report.births};
  }
  CHECK(total.births > 0);
  CHECK(total.dropped > 0);
  const std::string summaries = co_await clinics.reduce(&Clinic::summary, sum);
  co_await clinics.destroy();
  co_return fmt::format("{} {} {} {}", summaries, total.events, total.dropped, total.next);
}

/// It has no events, so it has to run as it would alone.
struct Hermit : Model {
  Process run() {
    for (int i = 0; i < 10'000; ++i) {
      co_await hold(rng().exponential());
      awake.set(i % 2);
    }
  }
  double result() const { return awake.mean() + now(); }

  TimeWeighted awake{"awake"};
};

struct Hasty : Model {
  double first = rng().uniform();
};

struct Figures : Model {
  Process run() {
    for (const double value : {2.0, 9.0, 5.0}) level.set(value);
    co_await hold(2);
    level.set(1);
  }

  Tally tally{"tally", {0.25}};
  TimeWeighted level{"level", 7};
};

}  // namespace

TEST_CASE("a wait that is given up leaves nothing behind") {
  CHECK(outcome_of([](Stage& s) -> Process {
          start(s.use(s.fork, 5, "first"));
          co_await hold(0);
          const auto which = co_await first_of(s.fork.acquire(), s.knife.acquire(), s.tank.get(1));
          s.note(fmt::format("{} {} {}", which.index(), s.fork.queue().value(), s.tank.amount()));
          const auto all = co_await within(2, all_of(s.tank.get(3), s.box.get()));
          s.note(fmt::format("{} {}", all.has_value(), s.tank.amount()));
          const bool in_time = co_await within(4, s.use(s.fork, 9, "second"));
          co_await hold(0);
          s.note(fmt::format("{} {}", in_time, s.fork.in_use()));
        }) == "first@0 1 0 4@0 false 4@2 second@5 false 0@6 ");
}

TEST_CASE("an interrupt or a cancellation gives back what a process has, or was about to get") {
  CHECK(outcome_of([](Stage& s) -> Process {
          const ProcessHandle taker = start([](Stage& t) -> Process {
            try {
              const auto item = co_await t.box.get();
            } catch (const Interrupted& interrupt) {
              t.note(interrupt.cause());
            }
          }(s));
          const ProcessHandle user = start(s.both(s.fork, s.knife));
          co_await hold(0.5);
          co_await s.box.put(std::make_unique<int>(7));
          taker.interrupt("stop");
          user.cancel();
          const ProcessHandle unborn = start(s.use(s.knife, 1, "never"));
          unborn.interrupt();
          unborn.cancel();
          co_await user;
          const auto item = co_await s.box.get();
          s.note(fmt::format("{} {} {}", *item, s.fork.in_use(), user.is_alive()));
        }) == "stop@0.5 7 0 false@0.5 ");
}

TEST_CASE("a condition holds when its waiter goes on, and holds have priorities") {
  CHECK(outcome_of([](Stage& s) -> Process {
          std::vector<ProcessHandle> takers(2);
          for (ProcessHandle& taker : takers) {
            taker = start([](Stage& t) -> Process {
              co_await t.change.until([&t] { return t.tokens > 0; });
              t.note(std::to_string(t.tokens));
              t.tokens -= 1;
              co_await hold(4 - t.now(), Priority(t.now() < 2 ? 1 : -1));
              t.note("up");
              t.tokens = 5;
            }(s));
          }
          for (const int more : {1, 1}) {
            co_await hold(1);
            s.tokens += more;
            s.change.notify();
          }
          const std::size_t first = co_await first_of(takers);
          co_await all_of(takers);
          s.note(std::to_string(first));
        }) == "1@1 1@2 up@4 up@4 1@4 ");
}

TEST_CASE("a resource's capacity can change, and it keeps its statistics") {
  CHECK(outcome_of([](Stage& s) -> Process {
          s.fork.set_capacity(0);
          for (const char* name : {"a", "b", "c"}) start(s.use(s.fork, 4, name));
          co_await hold(2);
          s.fork.set_capacity(2);
          co_await hold(8);
          s.note(fmt::format("{:.2f} {} {:.3f}", s.fork.utilisation(), s.fork.queue().mean(),
                             s.fork.waits().mean()));
        }) == "a@2 b@2 c@6 0.75 1 3.333@10 ");
}

TEST_CASE("a request may pre-empt as soon as the one before it has left the queue") {
  CHECK(outcome_of([](Stage& s) -> Process {
          const Claim claim = co_await s.fork.acquire({.priority = 9});
          start(s.use(s.fork, 0, "gone", {.priority = 1, .patience = 2}));
          start(s.use(s.fork, 1, "urgent", {.priority = 2, .preempt = true}));
          start(s.use(s.fork, 0, "last", {.priority = 3, .patience = 1}));
          const auto lost = co_await interruptible(hold(5));
          s.note(lost ? "lost" : "kept");
        }) == "last@1 gone@2 lost@2 urgent@2 ");
}

TEST_CASE("a process's exception goes to whoever awaits it, or else fails the run") {
  CHECK(outcome_of([](Stage& s) -> Process {
          const int deep = co_await s.depth(100'000);
          try {
            co_await all_of(hold(9), s.fail_after(2));
          } catch (const std::runtime_error& error) {
            s.note(fmt::format("{} {}", deep, error.what()));
          }
          start(s.fail_after(1));
        }) == "100000 no luck@2 fail_after #3 at time 3: no luck");
}

TEST_CASE("the mistakes that a compiler cannot see are named") {
  CHECK_THAT(outcome_of([](Stage& s) -> Process {
               const auto claim = s.fork.acquire();
               co_await hold(1);
             }),
             Contains("at time 1: a wait for fork was never awaited. Put co_await before it"));
  CHECK_THAT(outcome_of([](Stage& s) -> Process {
               const Process forgotten = s.both(s.fork, s.knife);
               co_return;
             }),
             Contains("the process both never ran"));
  CHECK_THAT(outcome_of([](Stage& s) -> Process {
               start(s.use(s.fork, 5, "slow", {.priority = 1}));
               co_await hold(1);
               co_await s.use(s.fork, 1, "urgent", {.preempt = true});
             }),
             Contains("use #2 at time 1: it was interrupted (pre-empted at fork). Catch"));
  CHECK_THAT(outcome_of([](Stage& /*s*/) -> Process { co_await hold(-1); }),
             Contains("cannot wait for a time of -1"));
  CHECK_THAT(outcome_of([](Stage& s) -> Process { co_await s.tank.get(11); }),
             Contains("tank holds from 0 to 10"));
  CHECK_THAT(outcome_of([](Stage& /*s*/) -> Process {
               const Hermit inner;
               co_return;
             }),
             Contains("not inside another"));
  Runtime().run([]() -> Task<> {
    CHECK_THROWS_WITH(Resource("loose", 1), Contains("derives from orrery::Model"));
    const auto hasty = co_await spawn_array<Hasty>(1);
    Timeline timeline(hasty);
    const ActorError error = co_await test::error_of(timeline.run());
    CHECK_THAT(error.text(), Contains("in its constructor"));
  });
}

TEST_CASE("a process that would refer to what is gone fails the run before it begins") {
  CHECK_THAT(outcome_of([](Stage& s) -> Process {
               co_await hold(2);
               greet_a_temporary(s);
             }),
             Contains("at time 2: the process greet (process_test.cpp:") &&
                 Contains("Have it take that by value"));
#ifndef __clang__  // It does not show a promise the closure.
  CHECK_THAT(outcome_of([](Stage& s) -> Process {
               start_a_closure(s);
               co_return;
             }),
             Contains("must capture nothing"));
#endif
  CHECK(outcome_of([](Stage& s) -> Process {
          const std::string kept = "Grace";
          start(greet(s, kept));
          co_await greet(s, "Ada");
          co_await pass_a_day();
        }) == "Ada@1 Grace@1 ");
  Runtime().run([]() -> Task<> {
    Simulation<Careless> careless;
    CHECK_THROWS_WITH(careless.run(), Contains("the process count"));
    co_return;
  });
}

TEST_CASE("a run that ends says who waits for what") {
  const std::string outcome = outcome_of([](Stage& s) -> Process {
    start(s.both(s.fork, s.knife));
    start(s.both(s.knife, s.fork));
    for (int i = 0; i < 3; ++i) start(s.use(s.fork, 1, "late"));
    {
      Condition fleeting;
      start([](Condition& gone) -> Process { co_await gone.wait(); }(fleeting));
      co_await hold(1);
    }
    co_await first_of(s.box.get(), s.tank.put(7));
  });
  CHECK_THAT(outcome, Contains("both #2 waits for knife (held by both #3)\n") &&
                          Contains("use #4 and 2 more wait for fork (held by both #2)\n") &&
                          Contains("waits for something from box or room in tank\n") &&
                          Contains("waits for something that no longer exists\n") &&
                          Contains("process_test.cpp:"));
}

TEST_CASE("tallies and time-weighted means") {
  Runtime().run([]() -> Task<> {
    Simulation<Figures> figures;
    figures.run_until(8);
    CHECK((figures->level.mean() == 2 && figures->level.max() == 5));
    Tally& tally = figures->tally;
    CHECK(std::isnan(tally.quantile(0.5)));
    for (const double value : {1e9 + 4, 1e9 + 1, 1e9 + 2, 1e9 + 9}) tally.add(value);
    CHECK((tally.mean() == 1e9 + 4 && tally.quantile(0.25) == 1e9 + 1.75));
    CHECK(tally.deviation() == Approx(std::sqrt(38. / 3)));
    CHECK(figures->measures().at(2).name == "tally.p25");

    figures->reset_statistics();
    Random random(1, 1);
    std::vector<double> values(50'001);
    for (double& value : values) {
      value = random.normal(1000, 1);
      tally.add(value);
    }
    std::ranges::sort(values);
    for (const int rank : {0, 5, 25'000, 49'500, 50'000}) {
      CHECK(tally.quantile(rank / 50'000.) == Approx(values[rank]).margin(0.03).epsilon(0));
    }
    return {};
  });
}

TEST_CASE("processes in elements give one result on any nodes, in any windows", "[everywhere]") {
  static const std::string expected = Runtime().run([] { return run_clinics(1, 1); });
  test::run_everywhere([]() -> Task<> {
    const std::string whole = co_await run_clinics(1, 1);
    const std::string paused = co_await run_clinics(1, 13);
    CHECK(whole == expected);
    CHECK(paused == expected);
  });
}

TEST_CASE("an element's processes run as they would in a simulation of their own") {
  const double lookahead = GENERATE(0.0, 0.3, static_cast<double>(INFINITY));
  Runtime({.nodes = 2}).run([&] {
    return [](double gap) -> Task<> {
      Simulation<Hermit> alone(6);
      alone.run();
      const auto hermits = co_await spawn_array<Hermit>(Layout::on(1, 1));
      Timeline timeline(hermits, {.lookahead = gap, .seed = 6});
      const TimelineReport report = co_await timeline.run();
      const double result = co_await hermits.reduce(&Hermit::result, sum);
      CHECK((result == alone->result() && timeline.now() == alone->now()));
      CHECK(report.events == 10'001);
    }(lookahead);
  });
}
