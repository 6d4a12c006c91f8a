// Actors on the emulated switch: thousands of nodes, and the tools for finding bugs.

#include <sys/resource.h>

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/shuffle.hpp>
#include <orrery/timer.hpp>

#include "bench/switch/jobs.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/runtimes.hpp"

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

struct Tally {
  void on(Index value) { total += value; }
  void greet_neighbours() const {
    for (Index bit = 1; bit < static_cast<Index>(node_count()); bit *= 2) {
      this_array<Tally>()[this_index() ^ bit].send(this_index());
    }
  }
  Index read() const { return total; }
  Index total = 0;
};

struct Where {};
struct Echo {
  int on(Where /*question*/) const { return this_node(); }
};

Task<Index> greet_all_neighbours() {
  const Array<Tally> tallies = co_await spawn_array<Tally>(static_cast<Index>(node_count()));
  for (int node = 0; node < node_count(); ++node) {
    REQUIRE(co_await spawn<Echo>(node).ask<Where>() == node);
  }
  co_await tallies.for_each(&Tally::greet_neighbours);
  co_await quiescence();
  co_return co_await tallies.reduce(&Tally::read, sum);
}

struct Last {
  void on(int value) { last = value; }
  int on(Where /*question*/) const { return last; }
  int last = 0;
};

struct Writer {
  void on(Ref<Last> target) const { target.send(this_node()); }
};

/// Node 1 is told first, so its value usually comes first.
Task<> assume_order() {
  const auto last = spawn<Last>(0);
  for (const int node : {1, 2}) spawn<Writer>(node).send(last);
  co_await quiescence();
  if (co_await last.ask<Where>() != 2) throw std::runtime_error("overtaken");
}

Index questions_asked = 0;

int backwards(Index index, int nodes) {
  ++questions_asked;
  return nodes - 1 - static_cast<int>(index / 3 % nodes);
}

struct Settler {
  void on(jobs::Breed breed, Event<Settler>& event) { event.spawn<Settler>(1, breed); }
  bool is_at_home() const { return this_node() == backwards(this_index(), node_count()); }
};

/// Gives how often the layout's function was called for each element.
Task<Index> settle_by_function() {
  questions_asked = 0;
  const Index first = Index{2} * node_count();
  const auto settlers = co_await spawn_array<Settler>(Layout::by(first, backwards));
  co_await settlers.grow(first);
  Timeline timeline(settlers, {.lookahead = 1});
  timeline.schedule_all(0, jobs::Breed{});
  co_await timeline.run_until(2.5);
  const Index asked = questions_asked;
  const Index at_home = co_await settlers.count(&Settler::is_at_home);
  CHECK(settlers.size() == 6 * first);
  CHECK(at_home == 6 * first);
  co_return asked / at_home;
}

}  // namespace

TEST_CASE("a layout's function is not called by every node for every element") {
  for (const auto shuffle : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(3)}) {
    Runtime runtime({.nodes = 200, .transport = Transport::emulated_switch, .shuffle = shuffle});
    CHECK(runtime.run(settle_by_function) < 20);
    const auto outside = [] {
      return spawn_array<Tally>(Layout::by(9, [](Index, int nodes) { return nodes; }));
    };
    CHECK_THROWS_WITH(runtime.run(outside), Contains("a layout put element 0 on node 200"));
  }
}

TEST_CASE("4,096 nodes of actors run in under 1 GB") {
  for (const char* fabric : {"crossbar", "hypercube:12"}) {
    Runtime runtime({.nodes = 4096, .transport = Transport::emulated_switch, .fabric = fabric});
    CHECK(runtime.run(greet_all_neighbours) == Index{12} * 4096 * 4095 / 2);
    CHECK(runtime.switch_report()->messages >= 12 * 4096);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  CHECK(usage.ru_maxrss * 1024 < 1'000'000'000);
}

// What goes with the square of the node count would cost each node four times as much.
TEST_CASE("four times the nodes cost each node little more") {
  for (const jobs::Job& job : jobs::all) {
    INFO(job.name);
    const jobs::Cost few = jobs::cost_a_node(job, 128);
    const jobs::Cost many = jobs::cost_a_node(job, 512);
    CHECK(many.messages < 1.4 * few.messages);
    CHECK(many.bytes < 1.5 * few.bytes);
    CHECK(many.heap_bytes <= 1.25 * few.heap_bytes);
  }
}

TEST_CASE("a traced migration costs as few messages, and can be replayed") {
  const test::ScratchFolder folder;
  const auto messages = [](const Options& options) {
    Runtime runtime(options);
    runtime.run(jobs::balance_and_destroy);
    return runtime.switch_report()->messages;
  };
  Options options{.nodes = 128, .transport = Transport::emulated_switch, .shuffle = 5};
  const auto untraced = messages(options);
  options.trace = folder / "t";
  CHECK(messages(options) < 2 * untraced);
  CHECK_NOTHROW(messages({.replay = options.trace}));
}

TEST_CASE("many seeds find a race that the plain run misses, and the flags repeat it") {
  Options options{.nodes = 3, .transport = Transport::emulated_switch, .fabric = "ring"};
  CHECK_NOTHROW(Runtime(options).run(assume_order));

  std::string failure;
  try {
    run_shuffled(options, 100, assume_order);
  } catch (const JobFailed& error) {
    failure = error.what();
  }
  REQUIRE_THAT(failure, Contains("overtaken\nTo repeat this run: --transport switch --nodes 3 "
                                 "--fabric ring --shuffle "));
  options.shuffle = std::stoull(failure.substr(failure.rfind(' ')));
  CHECK_THROWS_WITH(Runtime(options).run(assume_order), "overtaken");
  CHECK_THROWS_WITH(run_shuffled(options, 0, assume_order), failure);
}

TEST_CASE("a sound test is run once for every seed") {
  int runs = 0;
  run_shuffled({.nodes = 2}, 20, [&] {
    ++runs;
    return quiescence();
  });
  CHECK(runs == 20);
}

TEST_CASE("a slow link changes who wins a race") {
  CHECK_THROWS_WITH(
      Runtime({.nodes = 3, .transport = Transport::emulated_switch, .fabric = "ring,slow=1-0:500"})
          .run(assume_order),
      "overtaken");
}

TEST_CASE("a killed node ends a job that is still running") {
  const Options options{.transport = Transport::emulated_switch, .fabric = "mesh:2x2,kill=2@1s"};
  CHECK_THAT(test::failure_of(options, [] { return sleep_for(2s); }),
             Contains("node 2 was killed at 1.0") && Contains("--fabric mesh:2x2,kill=2@1s"));
  CHECK(test::failure_of(options, [] { return sleep_for(500ms); }) == "it did not fail");
}

TEST_CASE("an idle job sends nothing, and a busy one draws its links") {
  const test::ScratchFolder folder;
  Runtime runtime({.transport = Transport::emulated_switch,
                   .fabric = "mesh:2x2",
                   .link_load = folder / "load.svg"});
  runtime.run([] { return sleep_for(1h); });
  CHECK(runtime.switch_report()->messages == 0);
  CHECK(runtime.switch_report()->virtual_seconds == 3600);

  runtime.run(greet_all_neighbours);
  const net::LinkLoad busiest = runtime.switch_report()->busiest_links.at(0);
  std::string link = busiest.link;
  link.replace(link.find('>'), 1, "&gt;");
  CHECK_THAT(test::read_file(folder / "load.svg"),
             Contains(link + ": " + std::to_string(busiest.bytes) + " bytes"));
}
