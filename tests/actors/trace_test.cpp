#include <orrery/graph/cut.hpp>
#include <orrery/graph/profile.hpp>
#include <orrery/keyed.hpp>
#include <orrery/orrery.hpp>
#include <orrery/portal.hpp>
#include <orrery/workers.hpp>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "support/files.hpp"
#include "support/runtimes.hpp"

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using graph::Computation;
using Log = std::vector<int>;

namespace {

struct Note {
  int value;
};
struct Slowly {
  int value;
};
struct Bulk {
  Buffer<int> values;
};
struct Read {};
struct Crash {};

// Writes down what reaches it, in that order.
struct Scribe {
  void on(Note note) { log.push_back(note.value); }
  Task<> on(Slowly slowly) {
    co_await sleep_for(20us);
    const auto source = static_cast<std::uint64_t>(slowly.value);
    log.push_back(slowly.value + co_await receive<int>({.source = source}));
  }
  void on(const Bulk& bulk) { log.push_back(bulk.values[0]); }
  Log on(Read /*read*/) const { return log; }
  void on(Crash /*crash*/) const { std::raise(SIGKILL); }

  Log log;
};

struct Race {
  Ref<Scribe> scribe;
  int notes;
};

struct Racer {
  Task<> on(Race race) {
    const int me = static_cast<int>(this_index());
    for (int i = 0; i < race.notes; ++i) {
      race.scribe.send(Note{me});
      co_await race.scribe.ask(Read{});
    }
  }

  // Everything else that can depend on timing.
  Task<int> rummage(Ref<Scribe> scribe) {
    const int me = static_cast<int>(this_index());
    scribe.send(Slowly{me});
    post(scribe, {.source = this_index()}, 100);
    scribe.send_after(30us, Note{200 + me});
    const Timer doomed = scribe.send_after(40us, Note{300 + me});
    for (int i = 0; i < 6; ++i) {
      Bulk bulk{make_buffer<int>(10'000)};
      bulk.values[0] = 400 + me;
      scribe.send(std::move(bulk));
    }
    try {
      co_await scribe.ask_within(60us, Read{});
    } catch (const ActorError&) {
      scribe.send(Note{-me});
    }
    doomed.cancel();
    for (int i = 0; i < 2000; ++i) {
      scribe.send(Note{500 + me});
      co_await scribe.room();
    }
    scribe.send(Note{static_cast<int>(now() / 1us)});
    co_return me;
  }
};

Task<Log> race(int notes) {
  const Ref<Scribe> scribe = spawn<Scribe>(test::last_node());
  const Array<Racer> racers = co_await spawn_array<Racer>(Layout::cyclic(4));
  racers.broadcast(Race{scribe, notes});
  co_await quiescence();
  co_return co_await scribe.ask(Read{});
}

Task<Log> rummage() {
  const Ref<Scribe> scribe = spawn<Scribe>(test::last_node());
  const Array<Racer> racers = co_await spawn_array<Racer>(Layout::cyclic(5));
  scribe.send(Note{co_await racers.reduce(&Racer::rummage, std::plus<>(), scribe)});
  std::jthread outsider([portal = Portal(scribe)] { portal.send(Note{600}); });
  co_await quiescence();
  co_await offload([] {});
  Log log = co_await scribe.ask(Read{});
  scribe.stop();
  co_await scribe.ended();
  co_return log;
}

// Large enough to travel in pieces on a real network, and in one on the switch.
struct Crowd {
  Task<Log> gather(Member me) const {
    const Log own(50'000, me.rank());
    Log all(own.size() * me.size());
    co_await me.all_gather(own, all);
    co_return Log{all.front(), all.back()};
  }
};

Task<std::vector<Log>> gather() {
  const Group<Crowd> crowd = co_await spawn_group<Crowd>(4);
  co_return co_await crowd.run(&Crowd::gather);
}

struct Baton {
  int legs;
};

struct Runner {
  void on(Baton baton, Event<Runner>& event) const {
    if (baton.legs > 1) event.after(1, (event.index() + 3) % 7, Baton{baton.legs - 1});
  }
};

Task<> relay() {
  const Array<Runner> runners = co_await spawn_array<Runner>(7);
  Timeline timeline(runners, {.lookahead = 1});
  timeline.schedule_all(0, Baton{10});
  co_await timeline.run();
}

std::string name_of(const Computation& computation, const Computation::Event& event) {
  return computation.names[event.actor_type] + " " + computation.names[event.message_type];
}

std::size_t count(const Computation& computation, const std::string& name) {
  return std::ranges::count_if(computation.events, [&](const Computation::Event& event) {
    return name_of(computation, event) == name;
  });
}

}  // namespace

TEST_CASE("a trace says which event caused which, on every network") {
  const test::ScratchFolder folder;
  test::with_every_network([&](Options options) {
    options.trace = folder / "t";
    Runtime(options).run([] { return race(3); });
    const Computation trace = graph::read_trace(options.trace);
    REQUIRE(trace.complete);
    CHECK(trace.nodes == options.nodes);
    CHECK(count(trace, "Racer Race") == 4);
    CHECK(count(trace, "Scribe Note") == 12);
    CHECK(count(trace, "Scribe Read") == 13);
    for (const Computation::Event& event : trace.events) {
      const std::string name = name_of(trace, event);
      if (name == "Scribe Note") {
        CHECK(event.node == options.nodes - 1);
        CHECK(event.bytes == sizeof(Note));
        const Computation::Event& cause = trace.events.at(event.cause);
        CHECK(trace.names[cause.actor_type] == "Racer");
        CHECK((cause.start <= event.sent && event.sent <= cause.end && event.sent <= event.start));
      } else if (name.starts_with("Racer answer")) {
        CHECK(name_of(trace, trace.events.at(event.cause)) == "Scribe Read");
      } else if (name == "Racer Race") {
        CHECK(trace.names[trace.events.at(event.cause).actor_type] == "root");
      }
    }
    CHECK(graph::profile(trace).depth > 25);  // The scribe's events follow each other.
  });
}

TEST_CASE("a race recorded across processes replays to the same result every time") {
  const test::ScratchFolder folder;
  const std::string file = folder / "t";
  std::set<Log> outcomes;
  for (const int nodes : {1, 2, 2, 3, 3, 5, 5}) {
    const auto program = [] { return race(30); };
    const Log recorded =
        Runtime({.nodes = nodes, .transport = Transport::shm, .trace = file}).run(program);
    outcomes.insert(recorded);
    CHECK(Runtime({.replay = file}).run(program) == recorded);
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
      CHECK(Runtime({.shuffle = seed, .replay = file}).run(program) == recorded);
    }
  }
  CHECK(outcomes.size() > 2);
}

TEST_CASE("timers, timeouts, mailboxes, back-pressure, threads and the clock all replay") {
  const test::ScratchFolder folder;
  test::with_every_network([&](Options options) {
    if (!options.fabric.empty()) return;
    options.trace = folder / "first";
    const auto twice = [](const Options& with) {
      Runtime runtime(with);
      const Log first = runtime.run(rummage);
      return std::pair(first, runtime.run([] { return race(2); }));
    };
    const auto recorded = twice(options);
    CHECK(twice({.trace = folder / "second", .replay = options.trace}) == recorded);
    CHECK(twice({.shuffle = 1, .replay = folder / "second"}) == recorded);

    const Computation trace = graph::read_trace(options.trace);
    for (const Computation::Event& event : trace.events) {
      if (name_of(trace, event) != "Scribe Slowly") continue;
      CHECK(trace.names[trace.events.at(event.cause).actor_type] == "Racer");  // Via a mailbox.
    }
    CHECK(count(trace, "Scribe timer") == 5);
    CHECK(count(trace, "Scribe int") == 5);
  });
}

TEST_CASE("collectives replay with the schedules and the pieces of the recorded network") {
  const test::ScratchFolder folder;
  test::with_every_network([&](Options options) {
    options.trace = folder / "first";
    const std::vector<Log> expected(4, Log{0, 3});
    CHECK(Runtime(options).run(gather) == expected);
    CHECK(Runtime({.trace = folder / "second", .replay = options.trace}).run(gather) == expected);
    CHECK(Runtime({.replay = folder / "second"}).run(gather) == expected);
  });
}

TEST_CASE("a timeline's events are in the trace, each caused by the one that scheduled it") {
  const test::ScratchFolder folder;
  test::with_every_network([&](Options options) {
    options.trace = folder / "t";
    Runtime(options).run(relay);
    CHECK_NOTHROW(Runtime({.shuffle = 1, .replay = options.trace}).run(relay));
    const Computation trace = graph::read_trace(options.trace);
    CHECK(count(trace, "Runner Baton") == 7 * 10);
    int handovers = 0;
    for (const Computation::Event& event : trace.events) {
      if (name_of(trace, event) != "Runner Baton") continue;
      const Computation::Event& cause = trace.events.at(event.cause);
      if (name_of(trace, cause) != "Runner Baton") continue;
      CHECK(trace.actors[event.actor].index == (trace.actors[cause.actor].index + 3) % 7);
      ++handovers;
    }
    CHECK(handovers == 7 * 9);
  });
}

TEST_CASE("a replay that goes another way is stopped at the first event that differs") {
  const test::ScratchFolder folder;
  const std::string file = folder / "t";
  enum class Change { none, other_type, fewer, more };
  const auto program = [](Change change) -> Task<> {
    const Ref<Scribe> scribe = spawn<Scribe>(test::last_node());
    scribe.send(Note{1});
    if (change == Change::other_type) scribe.send(Read{});
    if (change != Change::fewer) scribe.send(Note{2});
    if (change == Change::more) scribe.send(Note{3});
    co_return;
  };
  for (const int nodes : {1, 2, 3}) {
    Runtime({.nodes = nodes, .transport = Transport::shm, .trace = file}).run([&] {
      return program(Change::none);
    });
    const auto failure = [&](Change change) {
      return test::failure_of({.replay = file}, [&] { return program(change); });
    };
    CHECK(failure(Change::none) == "it did not fail");
    CHECK_THAT(failure(Change::other_type),
               Contains("at event 3, on node " + std::to_string(nodes - 1)) &&
                   Contains("takes Note (message 2 of event 0)\n  replayed: Scribe") &&
                   Contains("takes Read (message 2 of event 0)"));
    CHECK_THAT(failure(Change::fewer), Contains("at event 3") && Contains("that never comes"));
    CHECK_THAT(failure(Change::more),
               Contains("recorded: nothing more") && Contains("Note from the root task"));
  }
}

TEST_CASE("a killed node's trace holds its last event, and a cut file replays as far as it goes") {
  const test::ScratchFolder folder;
  const Options options{.nodes = 3, .transport = Transport::shm, .trace = folder / "t"};
  test::failure_of(options, []() -> Task<> {
    co_await race(50);
    co_await spawn<Scribe>(2).ask(Crash{});
  });
  const Computation trace = graph::read_trace(options.trace);
  CHECK_FALSE(trace.complete);
  CHECK(count(trace, "Scribe Note") == 200);
  CHECK(name_of(trace, trace.events.back()) == "Scribe Crash");

  const auto program = [] { return race(50); };
  const Log recorded = Runtime(options).run(program);
  const std::string bytes = test::read_file(options.trace);
  std::size_t most = 0;
  for (std::size_t size = 8000; size < bytes.size(); size += 4999) {
    const std::string part = folder.write("part", bytes.substr(0, size));
    const std::size_t known = count(graph::read_trace(part), "Scribe Note");
    const Log replayed = Runtime({.replay = part}).run(program);
    REQUIRE(replayed.size() == recorded.size());
    CHECK(std::equal(recorded.begin(), recorded.begin() + known, replayed.begin()));
    most = std::max(most, known);
  }
  CHECK(most > 100);
}

TEST_CASE("impossible uses of --trace and --replay are refused, and lose nothing") {
  const test::ScratchFolder folder;
  const std::string file = folder / "t";
  Runtime({.nodes = 2, .trace = file}).run([] { return race(1); });
  const std::string bytes = test::read_file(file);
  const auto refusal = [](const Options& options) -> std::string {
    try {
      const Runtime runtime(options);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  };
  CHECK_THAT(refusal({.nodes = 3, .replay = file}), Contains("was recorded on 2"));
  CHECK_THAT(refusal({.trace = file, .replay = file}), Contains("would overwrite"));
  CHECK_THAT(refusal({.workers = 0, .trace = file}), Contains("--workers"));
  CHECK_THAT(refusal({.replay = folder / "none"}), Contains("No such file"));
  CHECK_THAT(refusal({.replay = folder.write("text", "some words, and no trace")}),
             Contains("is not a trace"));
  CHECK_THAT(refusal({.trace = folder / "no/folder"}), Contains("cannot write"));
  CHECK_THAT(refusal({.trace = folder.path()}), Contains("not a regular file"));
  CHECK(test::read_file(file) == bytes);
}
