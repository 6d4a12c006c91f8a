#include <orrery/actor.hpp>
#include <orrery/portal.hpp>
#include <orrery/when_all.hpp>
#include <orrery/workers.hpp>

#include <malloc.h>
#include <sched.h>

#include <atomic>
#include <ctime>
#include <future>
#include <numeric>
#include <thread>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::last_node;

struct Count {};

/// Passes each token on, to its right and sometimes to its left too, until it is used up.
struct Relay {
  struct Neighbours {
    Ref<Relay> left;
    Ref<Relay> right;
  };

  void on(Neighbours given) { neighbours = given; }
  void on(int hops) {
    ++seen;
    if (hops > 0) neighbours.right.send(hops - 1);
    if (hops > 0 && hops % 8 == 0) neighbours.left.send(hops - 1);
  }
  int on(Count /*count*/) const { return seen; }

  Neighbours neighbours;
  int seen = 0;
};

constexpr int visits(int hops) {
  return hops == 0 ? 1 : 1 + (visits(hops - 1) * (hops % 8 == 0 ? 2 : 1));
}

Task<std::vector<Ref<Relay>>> start_cascade(int hops) {
  std::vector<Ref<Relay>> ring(node_count() + 1);
  const std::size_t size = ring.size();
  for (std::size_t i = 0; i < size; ++i) ring[i] = spawn<Relay>(static_cast<int>(i) % node_count());
  for (std::size_t i = 0; i < size; ++i) {
    co_await ring[i].ask(Relay::Neighbours{ring[(i + size - 1) % size], ring[(i + 1) % size]});
  }
  ring.front().send(hops);
  co_return ring;
}

Task<int> count_visits(std::vector<Ref<Relay>> ring) {
  int total = 0;
  for (const Ref<Relay>& relay : ring) total += co_await relay.ask(Count{});
  co_return total;
}

TEST_CASE("a runtime gives a root task's value, and its actors live on to the next") {
  Runtime runtime({.nodes = 3, .transport = Transport::emulated_switch});
  const Ref<Relay> relay = runtime.run([]() -> Task<Ref<Relay>> { co_return spawn<Relay>(2); });
  CHECK(runtime.run([&] { return relay.ask(Count{}); }) == 0);
  runtime.run([&] { return relay.ask(0); });
  CHECK(runtime.run([&] { return relay.ask(Count{}); }) == 1);
}

TEST_CASE("quiescence waits for a whole cascade") {
  test::run_everywhere([]() -> Task<> {
    for (int hops = 0; hops < 60; hops += 13) {
      const std::vector<Ref<Relay>> ring = co_await start_cascade(hops);
      co_await quiescence();
      const int total = co_await count_visits(ring);
      CHECK(total == visits(hops));
    }
  });
}

TEST_CASE("1,000 runtimes start and stop with traffic in flight and actors that know each other") {
  const std::array transports{Transport::threads, Transport::shm, Transport::emulated_switch};
  for (int cycle = 0; cycle < 1000; ++cycle) {
    Runtime runtime({.nodes = 1 + (cycle % 5), .transport = transports[cycle % 3]});
    const std::vector<Ref<Relay>> ring = runtime.run([] { return start_cascade(20); });
    REQUIRE(runtime.run([&] { return count_visits(ring); }) == visits(20));
  }
}

TEST_CASE("an actor can wait for quiescence on any node") {
  struct Patient {
    Task<int> on(int hops) const {
      const std::vector<Ref<Relay>> ring = co_await start_cascade(hops);
      co_await quiescence();
      co_return co_await count_visits(ring);
    }
  };
  test::run_everywhere([]() -> Task<> {
    const int total = co_await spawn<Patient>(last_node()).ask(40);
    CHECK(total == visits(40));
  });
}

TEST_CASE("an idle job sleeps") {
  Runtime runtime({.nodes = 2});
  const std::clock_t before = std::clock();
  runtime.run([] { return sleep_for(500ms); });
  CHECK(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC < 0.2);
}

TEST_CASE("offloaded work runs while the node goes on, and its exception comes back") {
  for (const Transport transport : {Transport::threads, Transport::shm}) {
    Runtime({.nodes = 2, .transport = transport}).run([]() -> Task<> {
      std::promise<int> from_the_loop;
      Task<int> work = offload([&] { return from_the_loop.get_future().get() + 1; });
      const int seen = co_await spawn<Relay>(0).ask(Count{});
      from_the_loop.set_value(seen + 41);
      const int result = co_await work;
      CHECK(result == 42);

      const auto error = co_await test::error_of<std::logic_error>(offload(this_node));
      CHECK_THAT(error.what(), Contains("outside a node"));
    });
  }
}

TEST_CASE("parallel_for covers its range once, on the workers") {
  Runtime({.workers = 3}).run([]() -> Task<> {
    std::vector<std::atomic<int>> calls(10'000);
    parallel_for(calls.size(), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) ++calls[i];
    });
    CHECK(std::ranges::all_of(calls, [](const std::atomic<int>& count) { return count == 1; }));

    // Neither range can end until the other has begun.
    std::atomic<int> begun = 0;
    parallel_for(2, [&](std::size_t /*begin*/, std::size_t /*end*/) {
      for (++begun; begun < 2;) std::this_thread::yield();
    });
    co_return;
  });
}

TEST_CASE("the job waits for a user's thread, whose sends arrive in order") {
  struct InOrder {
    void on(int number) { test::expect(number == next++, "numbers arrive in order"); }
    int on(Count /*count*/) const { return next; }
    int next = 0;
  };
  test::with_every_network([](const Options& options) {
    Runtime runtime(options);
    std::jthread thread;
    Ref<InOrder> actor;
    runtime.run([&] {
      actor = spawn<InOrder>(last_node());
      thread = std::jthread([portal = Portal(actor)] {
        std::this_thread::sleep_for(1ms);
        for (int i = 0; i < 2000; ++i) portal.send(i);
      });
      return Task<>();
    });
    CHECK(runtime.run([&] { return actor.ask(Count{}); }) == 2000);
  });
}

TEST_CASE("a portal's messages count towards the cap, even while their node is busy") {
  static std::size_t heap_in_use = 0;
  struct Flooded {
    void on(Count /*count*/) const {
      std::jthread([portal = Portal(self<Flooded>())] {
        for (int i = 0; i < 10'000; ++i) portal.send(std::string(10'000, '.'));
      }).join();
      heap_in_use = mallinfo2().uordblks;
    }
    void on(const std::string& /*text*/) const { FAIL("the job goes on with messages missing"); }
  };
  const std::size_t before = mallinfo2().uordblks;
  const std::string cause =
      test::failure_of({.memory_cap = 1'000'000}, [] { return spawn<Flooded>(0).ask(Count{}); });
  CHECK_THAT(cause, Contains("more than 1000000 bytes") && Contains("through a Portal to"));
  CHECK(heap_in_use < before + 10'000'000);
}

TEST_CASE("a portal whose messages are taken can pass many times the cap") {
  static std::atomic<int> taken;
  struct Taker {
    void on(const std::string& /*text*/) const { ++taken; }
  };
  std::jthread thread;
  Runtime({.memory_cap = 100'000}).run([&] {
    thread = std::jthread([portal = Portal(spawn<Taker>(0))] {
      for (int sent = 0; sent < 200; ++sent) {
        while (sent - taken > 4) std::this_thread::yield();
        portal.send(std::string(10'000, '.'));
      }
    });
    return Task<>();
  });
  CHECK(taken == 200);
}

TEST_CASE("shm refuses to fork a process that has threads") {
  const Runtime threaded({.nodes = 2});
  CHECK_THROWS_WITH(Runtime({.nodes = 2, .transport = Transport::shm}), Contains("thread"));
}

TEST_CASE("with measured time, the switch charges what handlers take") {
  struct Slow {
    void on(Count /*count*/) const { std::this_thread::sleep_for(20ms); }
  };
  for (const bool measured : {false, true}) {
    Runtime runtime(
        {.nodes = 2, .transport = Transport::emulated_switch, .measure_time = measured});
    runtime.run([] { return spawn<Slow>(1).ask(Count{}); });
    CHECK((runtime.switch_report()->virtual_seconds >= 0.02) == measured);
  }
}

Options parse(std::vector<const char*> words) {
  words.insert(words.begin(), "program");
  return parse_options(static_cast<int>(words.size()), words.data());
}

TEST_CASE("the runtime takes its own flags and leaves the rest as they were") {
  setenv("ORRERY_WORKERS", "3", 1);
  setenv("ORRERY_NODES", "ignored, since the flag is given", 1);
  const Options options = parse({"-vx", "--nodes", "4", "--size=3", "--transport=shm", "-1",
                                 "--memory-cap", "1.5GiB", "--", "--nodes", "9"});
  CHECK(options.nodes == 4);
  CHECK(options.workers == 3);
  CHECK(options.transport == Transport::shm);
  CHECK(options.memory_cap == 1'610'612'736);
  CHECK(options.arguments ==
        std::vector<std::string>{"-vx", "--size=3", "-1", "--", "--nodes", "9"});

  CHECK_THROWS_WITH(parse({}), Contains("ORRERY_NODES is 'ignored"));
  unsetenv("ORRERY_NODES");
  unsetenv("ORRERY_WORKERS");
  CHECK_THROWS_WITH(parse({"--nodes", "2x"}), Contains("--nodes is '2x'"));
  CHECK_THROWS_WITH(parse({"--nodes"}), Contains("--nodes needs a value"));
  CHECK_THROWS_WITH(parse({"--transport", "tcp"}), Contains("expected threads, shm"));
  CHECK_THROWS_WITH(parse({"--memory-cap", "-1GB"}), Contains("expected a size"));
  CHECK_THROWS_AS(Runtime(parse({"--fabric", "ring"})), UsageError);
}

TEST_CASE("an automatic node count follows the affinity and the workers, or is left to others") {
  cpu_set_t before;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  const int cores = parse({"--nodes", "auto"}).nodes;
  CHECK((cores >= 1 && cores <= CPU_COUNT(&before)));
  CHECK(parse({"--nodes", "auto", "--workers", "2"}).nodes == std::max(cores / 2, 1));
  CHECK(parse({"--nodes=auto", "--transport", "mpi"}).nodes == 0);
  CHECK(Runtime(parse({"--nodes=auto", "--transport=switch", "--fabric=mesh:2x3"})).node_count() ==
        6);
  CHECK_THROWS_WITH(parse({"--nodes", "all"}), Contains("or auto"));

  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(parse({"--nodes", "auto"}).nodes == 1);
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
