#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>

#include <fmt/format.h>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::error_of;
using test::failure_of;
using test::last_node;
using test::run_everywhere;
using test::with_every_network;

struct Throw {};
struct ThrowLater {};
struct Hang {};
struct Get {};
struct Halo {};
struct Ballast {
  std::array<char, 1000> bytes{};
};

struct Fragile {
  Fragile() = default;
  explicit Fragile(const std::string& complaint) { throw std::runtime_error(complaint); }

  void on(Throw /*message*/) const { throw std::runtime_error("broken"); }
  Task<> on(ThrowLater /*message*/) const {
    co_await sleep_for(10us);
    throw 42;  // NOLINT(misc-throw-by-value-catch-by-reference): users do.
  }
  Task<> on(Hang /*hang*/) const { co_await receive<Halo>({.source = 3, .step = 17}); }
  Task<> on(Ref<Fragile> other) const {
    // By then `other` is in this handler too. Any earlier it might still be free to answer.
    co_await quiescence();
    co_await other.ask(Get{});
  }
  int on(Get /*get*/) const { return ballast; }
  void on(const Ballast& /*message*/) { ++ballast; }

  int ballast = 0;
};

struct Watcher {
  void on(const Down& down) { heard.push_back(down); }
  std::vector<Down> on(Get /*get*/) const { return heard; }

  std::vector<Down> heard;
};

TEST_CASE("an exception that nobody hears fails the job, naming actor and node") {
  with_every_network([](const Options& options) {
    const std::string actor = fmt::format("Fragile on node {}, ", options.nodes - 1);
    const auto handler = []() -> Task<> { co_return spawn<Fragile>(last_node()).send(Throw{}); };
    const auto later = []() -> Task<> { co_return spawn<Fragile>(last_node()).send(ThrowLater{}); };
    const auto constructor = []() -> Task<> {
      spawn<Fragile>(last_node(), "stillborn");
      co_return;
    };
    CHECK_THAT(failure_of(options, handler), Contains(actor + "handling Throw: broken"));
    CHECK_THAT(failure_of(options, later), Contains(actor + "handling ThrowLater: an exception"));
    CHECK_THAT(failure_of(options, constructor), Contains(actor + "in its constructor: stillborn"));
  });
}

TEST_CASE("the root task's exception comes out of run, and ends the runtime") {
  with_every_network([](const Options& options) {
    Runtime runtime(options);
    const auto root = []() -> Task<> {
      spawn<Fragile>(last_node()).send(Hang{});
      co_await sleep_for(10us);
      throw std::domain_error("mine");
    };
    CHECK_THROWS_AS(runtime.run(root), std::domain_error);
    CHECK_THROWS_WITH(runtime.run(root), Contains("has failed"));
  });
}

TEST_CASE("monitors hear once how an actor ended, and the job goes on") {
  run_everywhere([]() -> Task<> {
    const Ref<Watcher> watcher = spawn<Watcher>(node_count() / 2);
    const Ref<Fragile> fails = spawn<Fragile>(last_node());
    const Ref<Fragile> stops = spawn<Fragile>(0);
    monitor(watcher, fails);
    monitor(watcher, stops);
    fails.send(Throw{});
    co_await quiescence();
    stops.stop();
    co_await quiescence();
    monitor(watcher, stops);
    co_await quiescence();
    const Ref<Fragile> stillborn = spawn_monitored<Fragile>(watcher, last_node(), "stillborn");
    co_await quiescence();

    const std::vector<Down> heard = co_await watcher.ask(Get{});
    REQUIRE(heard.size() == 4);
    CHECK((heard[0].actor == fails && heard[0].failed));
    CHECK_THAT(heard[0].reason, Contains("handling Throw: broken"));
    CHECK((heard[1].actor == stops && !heard[1].failed));
    CHECK(heard[2].reason == "it had ended already");
    CHECK((heard[3].actor == stillborn && heard[3].failed));
  });
}

TEST_CASE("a failure spreads round a ring of links, and one monitor on it is enough") {
  run_everywhere([]() -> Task<> {
    std::array<Ref<Fragile>, 4> ring;
    for (int i = 0; i < 4; ++i) ring[i] = spawn<Fragile>(i % node_count());
    for (int i = 0; i < 4; ++i) link(ring[i], ring[(i + 1) % 4]);
    Task<Down> heard = ring[2].ended();
    Task<> interrupted = ring[1].ask(Hang{});
    for (const Ref<Fragile>& actor : ring) {
      if (actor != ring[1]) co_await actor.ask(Get{});
    }
    ring[0].send(Throw{});

    const Down down = co_await heard;
    CHECK(down.failed);
    CHECK_THAT(down.reason, Contains("Fragile on node 0, handling Throw: broken"));
    const ActorError error = co_await error_of(std::move(interrupted));
    CHECK(error.kind() == ActorError::Kind::dead);
    co_await quiescence();
    for (const Ref<Fragile>& actor : ring) co_await error_of(actor.ask(Get{}));
  });
}

TEST_CASE("links alone do not hide a failure, and a stop does not spread") {
  with_every_network([](const Options& options) {
    const std::string failure = failure_of(options, []() -> Task<> {
      const Ref<Fragile> one = spawn<Fragile>(0);
      const Ref<Fragile> other = spawn<Fragile>(last_node());
      const Ref<Fragile> quiet = spawn<Fragile>(last_node());
      link(one, other);
      link(one, quiet);
      quiet.stop();
      co_await quiescence();
      co_await one.ask(Get{});
      other.send(Throw{});
    });
    CHECK_THAT(failure, Contains("handling Throw: broken"));
  });
}

TEST_CASE("a deadlock is reported with who waits for what") {
  with_every_network([](const Options& options) {
    const std::string withheld =
        failure_of(options, []() -> Task<> { co_return spawn<Fragile>(last_node()).send(Hang{}); });
    CHECK_THAT(withheld, Contains(fmt::format("Fragile on node {}, handling Hang, waits for Halo "
                                              "of step 17 from source 3",
                                              options.nodes - 1)));

    const std::string cycle = failure_of(options, []() -> Task<> {
      const Ref<Fragile> one = spawn<Fragile>(0);
      const Ref<Fragile> other = spawn<Fragile>(last_node());
      other.send(one);
      co_await one.ask(other);
    });
    CHECK_THAT(cycle, Contains("deadlock") && Contains("the root task on node 0, waits for") &&
                          Contains("waits for the answer to Get from Fragile on node 0"));
  });
}

struct Flooder {
  struct Flood {
    Ref<Fragile> target;
    bool polite = false;
  };

  Task<> on(Flood flood) const {
    for (int i = 0; i < 6000; ++i) {
      if (flood.polite) co_await flood.target.room();
      flood.target.send(Ballast{});
    }
  }
};

TEST_CASE("a flood past the cap fails the job, naming sender and receiver") {
  with_every_network([](Options options) {
    options.memory_cap = 2'000'000;
    const std::string failure = failure_of(options, []() -> Task<> {
      const Ref<Fragile> stalled = spawn<Fragile>(last_node());
      stalled.send(Hang{});
      co_await spawn<Flooder>(0).ask(Flooder::Flood{stalled, false});
    });
    CHECK_THAT(failure, Contains(fmt::format("Ballast from Flooder on node 0 to Fragile on node {}",
                                             options.nodes - 1)));
  });
}

TEST_CASE("room holds a sender back from a stalled receiver, while other pairs progress") {
  with_every_network([](Options options) {
    options.memory_cap = 2'000'000;
    Runtime(options).run([]() -> Task<> {
      const Ref<Fragile> stalled = spawn<Fragile>(last_node());
      const Ref<Fragile> free = spawn<Fragile>(last_node());
      stalled.send(Hang{});
      Task<> held = spawn<Flooder>(0).ask(Flooder::Flood{stalled, true});
      co_await spawn<Flooder>(0).ask(Flooder::Flood{free, true});
      co_await quiescence();
      CHECK(!held.done());

      post(stalled, {.source = 3, .step = 17}, Halo{});
      co_await held;
      const int arrived = co_await stalled.ask(Get{});
      CHECK(arrived == 6000);
    });
  });
}

}  // namespace
