#include <orrery/graph/cut.hpp>
#include <orrery/graph/profile.hpp>

#include <algorithm>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace orrery::graph;
using namespace std::chrono_literals;
using Catch::Contains;
using Names = std::vector<std::string>;

namespace {

// Main sends a job to each of two workers, early in a long event, and each answers.
Computation fork_and_join() {
  return {.nodes = 2,
          .names = {"Main", "Worker", "start", "Job", "Done"},
          .actors = {{0}, {1}, {2, 5, 1}},
          .events = {{0, 0, 2, 0, no_event, 0, 0, 0ns, 0ns, 40ns},
                     {1, 1, 3, 1, 0, 0, 100, 10ns, 15ns, 45ns},
                     {2, 1, 3, 1, 0, 1, 300, 20ns, 50ns, 150ns},
                     {0, 0, 4, 0, 1, 0, 8, 45ns, 60ns, 65ns},
                     {0, 0, 4, 0, 2, 0, 8, 150ns, 160ns, 165ns}}};
}

Names names_in(const Computation& computation, const Snapshot& snapshot) {
  Names names;
  for (std::size_t part = 0; part < snapshot.size(); ++part) {
    names.push_back(snapshot.name(computation, part));
  }
  return names;
}

}  // namespace

TEST_CASE("work and critical path are those worked out by hand") {
  Computation computation = fork_and_join();
  const Profile timed = profile(computation);
  CHECK(timed.work.time == 180ns);
  CHECK(timed.elapsed == 165ns);
  CHECK(timed.critical_path == std::vector<EventId>{0, 2, 4});
  CHECK(timed.critical_time == 20ns + 100ns + 5ns);
  CHECK(timed.parallelism() == Approx(180.0 / 125));
  CHECK(timed.depth == 4);
  CHECK(timed.nodes[1].time == 130ns);
  CHECK(timed.nodes[0].events == 3);
  CHECK(timed.actors.front().example == 2);
  CHECK(timed.edges.size() == 4);
  CHECK(timed.edges.front().load.bytes == 300);

  for (Computation::Event& event : computation.events) event.end = event.start;
  CHECK(profile(computation).parallelism() == Approx(5.0 / 4));
  CHECK(profile(computation).critical_path.size() == 4);
  CHECK(profile(Computation{}).parallelism() == 0);
}

TEST_CASE("a cut holds the past of its events, and gives the configuration there") {
  const Computation computation = fork_and_join();
  const auto at = [&](const Cut& cut) { return names_in(computation, snapshot(computation, cut)); };
  CHECK(at(Cut::after(computation, 0)) == Names{"Main#0", "start@0"});
  CHECK(at(Cut::after(computation, 1)) ==
        Names{"Main#0", "Worker#1", "Worker#2", "Job@1", "Job@2"});
  CHECK(at(Cut(computation, {3})) == Names{"Main#0", "Worker#1", "Worker#2", "Job@2"});
  CHECK(Cut(computation, {4}).size() == 5);
  CHECK(Cut::at(computation, 50ns).size() == 3);
  CHECK(snapshot(computation, Cut::after(computation, 5)).actors[0].version == 3);
  CHECK_THROWS_AS(Cut::after(computation, 6), std::out_of_range);
}

TEST_CASE("what follows a silence follows everything before it") {
  Computation computation = fork_and_join();
  computation.actors.push_back({3});
  computation.events.push_back({3, 0, 2, 0, no_event, 0, 0, 200ns, 200ns, 210ns, true});
  CHECK(profile(computation).critical_time == 135ns);
  CHECK(Cut(computation, {5}).size() == 6);
}

TEST_CASE("a structured transformation says what descends from what") {
  const Computation computation = fork_and_join();
  const Cut from = Cut::after(computation, 1);
  const StructuredTransformation change =
      transformation(computation, from, Cut(computation, {2, 3}));
  REQUIRE(names_in(computation, change.last) == Names{"Main#0", "Worker#1", "Worker#2", "Done@4"});
  CHECK(change.inherits ==
        std::vector<std::vector<std::uint32_t>>{{0, 1, 3}, {1, 3}, {2, 4}, {2, 4}});
  CHECK(transformation(computation, from, from).inherits ==
        std::vector<std::vector<std::uint32_t>>{{0}, {1}, {2}, {3}, {4}});
  CHECK_THROWS_WITH(transformation(computation, Cut(computation, {1}), Cut(computation, {2})),
                    Contains("lacks event 1"));
}

TEST_CASE("inheritance is followed for more parts than a word has bits") {
  Computation wide{.names = {"x"}, .actors = {{0}}, .events = {{}}};
  for (std::uint32_t actor = 1; actor <= 100; ++actor) {
    wide.actors.push_back({actor});
    wide.events.push_back({.actor = actor, .cause = 0});
  }
  const auto change = transformation(wide, Cut::after(wide, 1), Cut::after(wide, 101));
  for (std::uint32_t actor = 1; actor <= 100; ++actor) {
    CHECK(change.inherits[actor] == std::vector<std::uint32_t>{actor, 100 + actor});
  }
}

TEST_CASE("a trace reads back whole, and as far as it goes when cut at any byte") {
  const test::ScratchFolder folder;
  const Computation original = fork_and_join();
  const std::string bytes = to_trace(original);
  const Computation whole = read_trace(folder.write("t", bytes));
  CHECK(whole.complete);
  CHECK(whole.events == original.events);
  CHECK(whole.names == original.names);
  CHECK(whole.actors == original.actors);

  std::vector<std::size_t> counts;
  for (std::size_t size = 16; size < bytes.size(); ++size) {
    const Computation part = read_trace(folder.write("t", bytes.substr(0, size)));
    REQUIRE_FALSE(part.complete);
    counts.push_back(part.events.size());
  }
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  CHECK(counts == std::vector<std::size_t>{0, 1, 3, 5});  // Main's answers need their causes.
}

// The figures come from reading the files with a separate script, by the manual's table.
TEST_CASE("traces of format 1 open") {
  // The example `race`, on three processes.
  const Computation race = read_trace(test::in_source_tree("tests/traces/format-1/race.trace"));
  const Profile measured = profile(race);
  CHECK(race.complete);
  REQUIRE(race.nodes == 3);
  CHECK(measured.work.events == 199);
  CHECK(measured.work.time == 1'711'984ns);
  CHECK(measured.work.bytes == 1155);
  CHECK(measured.nodes[2].events == 43);
  const auto is_finish = [&](const Computation::Event& event) {
    return race.names[event.actor_type] == "Judge" && race.names[event.message_type] == "Finish" &&
           race.names[race.events.at(event.cause).actor_type] == "Runner";
  };
  CHECK(std::ranges::count_if(race.events, is_finish) == 60);

  // `orrery nbody` on the switch, so it has a fabric and readings of the clock as well.
  const Computation nbody = read_trace(test::in_source_tree("tests/traces/format-1/switch.trace"));
  CHECK(nbody.complete);
  CHECK(nbody.events.size() == 105);
  CHECK(profile(nbody).work.bytes == 5052);
}

TEST_CASE("a damaged trace is refused or read, whichever byte is wrong") {
  const test::ScratchFolder folder;
  const std::string bytes = to_trace(fork_and_join());
  const auto read_with = [&](std::size_t at, char byte) {
    return read_trace(folder.write("t", std::string(bytes).replace(at, 1, 1, byte)));
  };
  CHECK_THROWS_WITH(read_with(0, 'x'), Contains("is not a trace"));
  CHECK_THROWS_WITH(read_with(8, 2), Contains("version 2, and this Orrery reads version 1"));
  CHECK_THROWS_WITH(read_with(16, 'x'), Contains("damaged at byte 16"));
  int refused = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    try {
      const Computation computation = read_with(at, '\xff');
      CHECK_THAT(to_dot(computation), Catch::EndsWith("}\n"));
      CHECK_THAT(to_perfetto(computation), Catch::EndsWith("]}\n"));
    } catch (const TraceError&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("exports draw each cause, and keep names as text") {
  Computation computation = fork_and_join();
  computation.names[3] = R"(Job<"\">)";
  CHECK_THAT(to_dot(computation), Contains(R"(e0 -> e2 [label="Job<\"\\\">", color=red];)") &&
                                      Contains(R"(e1 -> e3 [label="Done", color=black];)") &&
                                      Contains("e3 -> e4 [style=dashed, color=black];"));
  CHECK_THAT(
      to_perfetto(computation),
      Contains(R"({"ph":"X","name":"Job<\"\\\">","pid":2,"tid":2,"ts":0.050,"dur":0.100,)") &&
          Contains(
              R"({"ph":"s","cat":"message","name":"Done","id":4,"pid":2,"tid":2,"ts":0.149})") &&
          Contains(R"("bp":"e","cat":"message","name":"Done","id":4,"pid":1,"tid":1,"ts":0.160})"));
}
