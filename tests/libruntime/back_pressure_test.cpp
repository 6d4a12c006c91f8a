#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>
#include <orrery/when_all.hpp>

#include <mutex>
#include <random>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::failure_of;
using test::last_node;

constexpr std::size_t cap = 2'000'000;
constexpr std::size_t block_bytes = 100'000;
constexpr int blocks = 50;
constexpr Key go{.operation = 1};

void with_small_cap(const std::function<void(const Options&)>& check) {
  test::with_every_network([&](Options options) {
    options.memory_cap = cap;
    check(options);
  });
}

void run_with_small_cap(const test::Root& root) {
  with_small_cap([&](const Options& options) { Runtime(options).run(root); });
}

struct Block {
  Buffer<char> bytes = make_buffer<char>(block_bytes);
};
struct Hang {};
struct Get {};
struct Collect {};

enum class Way { send, send_after, post };

struct Station {
  struct Produce {
    Ref<Station> to;
    Way way = Way::send;
    bool polite = true;
    int count = blocks;
  };
  struct Consult {
    Ref<Station> other;
  };

  Task<> on(Produce produce) const {
    for (int i = 0; i < produce.count; ++i) {
      if (produce.polite) co_await produce.to.room();
      if (produce.way == Way::send) produce.to.send(Block{});
      if (produce.way == Way::send_after)
        produce.to.send_after(produce.polite ? 200us : 1h, Block{});
      if (produce.way == Way::post)
        post(produce.to, {.step = static_cast<std::uint64_t>(i)}, Block{});
    }
  }
  void on(const Block& block) { taken += static_cast<int>(block.bytes.size() == block_bytes); }
  Task<> on(Collect /*collect*/) {
    for (std::uint64_t i = 0; i < blocks; ++i) on(co_await receive<Block>({.step = i}));
  }
  Task<> on(Hang /*hang*/) const { co_await receive<int>(go); }
  Task<> on(Consult consult) const {
    co_await receive<int>(go);
    co_await consult.other.ask(Get{});
  }
  int on(Get /*get*/) const { return taken; }

  int taken = 0;
};
using Produce = Station::Produce;

TEST_CASE("room sees buffers, delayed messages and posted values") {
  for (const Way way : {Way::send, Way::send_after, Way::post}) {
    INFO("way " << static_cast<int>(way));
    const auto root = [](Way how) -> Task<> {
      const Ref<Station> stalled = spawn<Station>(last_node());
      stalled.send(Hang{});
      Task<> held = spawn<Station>(0).ask(Produce{stalled, how});
      co_await quiescence();
      CHECK(!held.done());

      post(stalled, go, 0);
      if (how == Way::post) stalled.send(Collect{});
      co_await held;
      co_await quiescence();
      const int taken = co_await stalled.ask(Get{});
      CHECK(taken == blocks);
    };
    run_with_small_cap([&] { return root(way); });
  }
}

TEST_CASE("the cap sees them too") {
  const auto root = [](Way how) -> Task<> {
    const Ref<Station> stalled = spawn<Station>(last_node());
    stalled.send(Hang{});
    co_await spawn<Station>(0).ask(Produce{stalled, how, false});
  };
  with_small_cap([&](const Options& options) {
    for (const Way way : {Way::send, Way::send_after, Way::post}) {
      CHECK_THAT(failure_of(options, [&] { return root(way); }),
                 Contains("more than 2000000 bytes") && Contains("Block from Station on node 0"));
    }
  });
}

TEST_CASE("the cap stops a sender that hands buffers over and never polls") {
  const Options options{.nodes = 2, .transport = Transport::threads, .memory_cap = cap};
  const auto root = []() -> Task<> {
    const Ref<Station> stalled = spawn<Station>(1);
    stalled.send(Hang{});
    for (int i = 0; i < blocks; ++i) stalled.send(Block{});
    FAIL("the sender was not stopped");
    co_return;
  };
  CHECK_THAT(failure_of(options, root), Contains("more than 2000000 bytes"));
}

TEST_CASE("the cap names a message whose vector has gone ahead, and its receiver") {
  struct Table {
    std::vector<char> bytes = std::vector<char>(block_bytes);
  };
  // It stalls its whole node, so that what is sent waits with the sender.
  static std::mutex gate;
  struct Idler {
    void on(Hang /*hang*/) { const std::scoped_lock passing(gate); }
    void on(const Table& /*table*/) {}
  };
  const Options options{.nodes = 2, .transport = Transport::threads, .memory_cap = cap};
  const auto root = []() -> Task<> {
    const std::scoped_lock shut(gate);
    const Ref<Idler> stalled = spawn<Idler>(1);
    stalled.send(Hang{});
    const Table table;
    for (int i = 0; i < 100 * blocks; ++i) stalled.send(table);
    FAIL("the sender was not stopped");
    co_return;
  };
  CHECK_THAT(failure_of(options, root), Contains("Table") && Contains("Idler"));
}

TEST_CASE("a cancelled timer gives its room back") {
  run_with_small_cap([]() -> Task<> {
    const Ref<Station> station = spawn<Station>(last_node());
    for (int round = 0; round < 5; ++round) {
      std::array<Timer, 8> timers;
      for (Timer& timer : timers) timer = station.send_after(1h, Block{});
      Task<> room = station.room();
      co_await station.ask(Get{});
      CHECK(!room.done());
      for (const Timer& timer : timers) timer.cancel();
      co_await room;
    }
  });
}

TEST_CASE("many producers take turns, and together stay below the cap") {
  run_with_small_cap([]() -> Task<> {
    const Ref<Station> stalled = spawn<Station>(last_node());
    stalled.send(Hang{});
    std::vector<Task<>> producers;
    producers.reserve(60);
    for (int i = 0; i < 60; ++i) {
      producers.push_back(spawn<Station>(0).ask(Produce{.to = stalled, .count = 1}));
    }
    co_await quiescence();
    // One that gives up its place in the line holds up nobody.
    static_cast<void>(stalled.room());
    post(stalled, go, 0);
    co_await when_all(std::move(producers));
    co_await quiescence();
    const int taken = co_await stalled.ask(Get{});
    CHECK(taken == 60);
  });
}

TEST_CASE("actors that await each other's room in a circle all finish") {
  test::run_everywhere([]() -> Task<> {
    for (const int length : {1, 2, 3, 7}) {
      std::vector<Ref<Station>> circle(length);
      for (int i = 0; i < length; ++i) circle[i] = spawn<Station>(i % node_count());
      for (int i = 0; i < length; ++i) {
        circle[i].send(Hang{});
        circle[i].send(Produce{.to = circle[(i + 1) % length], .count = 12});
      }
      co_await quiescence();
      for (const Ref<Station>& station : circle) post(station, go, 0);
      // They must not need the silence for it.
      co_await quiescence();
      for (const Ref<Station>& station : circle) {
        Task<int> taken = station.ask(Get{});
        co_await quiescence();
        REQUIRE(taken.done());
        const int count = co_await taken;
        CHECK(count == 12);
      }
    }
  });
}

/// Stations flood each other at random, and one asks a sender that it holds back.
Task<std::vector<int>> tangle(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Ref<Station>> stations(6);
  for (int i = 0; i < 6; ++i) stations[i] = spawn<Station>(i % node_count());
  std::vector<int> missing(stations.size());
  std::vector<Task<>> producers;
  for (int i = 0; i < 15; ++i) {
    const std::size_t to = random() % 6;
    const Produce produce{stations[to], i % 4 == 0 ? Way::send_after : Way::send, true, 6};
    producers.push_back(stations[random() % 6].ask(produce));
    missing[to] += produce.count;
  }
  co_await quiescence();
  CHECK(std::ranges::all_of(producers, &Task<>::done));

  Task<> consulted = stations[1].ask(Station::Consult{stations[0]});
  stations[0].send(Produce{.to = stations[1], .count = 12});
  missing[1] += 12;
  co_await quiescence();
  post(stations[1], go, 0);
  co_await consulted;
  co_await quiescence();
  for (int i = 0; i < 6; ++i) missing[i] -= co_await stations[i].ask(Get{});
  co_return missing;
}

TEST_CASE("any tangle of producers finishes, and its trace replays") {
  const test::ScratchFolder folder;
  const std::vector<int> none(6);
  unsigned seed = 0;
  test::with_every_network([&](Options options) {
    const auto root = [own = ++seed] { return tangle(own); };
    CHECK(Runtime(options).run(root) == none);
    options.trace = folder / "trace";
    CHECK(Runtime(options).run(root) == none);
    CHECK(Runtime({.shuffle = seed, .replay = options.trace}).run(root) == none);
  });
}

TEST_CASE("a chain is no circle, and holds its source back") {
  run_with_small_cap([]() -> Task<> {
    const Ref<Station> sink = spawn<Station>(last_node());
    const Ref<Station> middle = spawn<Station>(node_count() / 2);
    sink.send(Hang{});
    Task<> second = middle.ask(Produce{sink});
    Task<> first = spawn<Station>(0).ask(Produce{middle});
    co_await quiescence();
    CHECK((!first.done() && !second.done()));
    post(sink, go, 0);
    co_await first;
    co_await second;
  });
}

TEST_CASE("a receiver that asks the sender it holds back is answered") {
  test::run_everywhere([]() -> Task<> {
    const Ref<Station> producer = spawn<Station>(0);
    const Ref<Station> consumer = spawn<Station>(last_node());
    Task<> consulted = consumer.ask(Station::Consult{producer});
    producer.send(Produce{.to = consumer, .count = 20});
    co_await quiescence();
    post(consumer, go, 0);
    co_await consulted;
    co_await quiescence();
    const int taken = co_await consumer.ask(Get{});
    CHECK(taken == 20);
  });
}

TEST_CASE("a receiver that will never go on is a deadlock, and not a flood") {
  with_small_cap([](const Options& options) {
    const auto root = []() -> Task<> {
      const Ref<Station> stalled = spawn<Station>(last_node());
      stalled.send(Hang{});
      spawn<Station>(0).send(Produce{stalled});
      co_return;
    };
    CHECK_THAT(failure_of(options, root), Contains("deadlock") && Contains("waits for room"));
  });
}

}  // namespace
