// Actor grammars, and computation graphs with their profiles and cuts.

#include <orrery/grammar.hpp>
#include <orrery/graph/cut.hpp>
#include <orrery/graph/explore.hpp>
#include <orrery/graph/profile.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/runtime.hpp>

#include <algorithm>

#include "expect.hpp"

namespace {

namespace graph = orrery::graph;
using namespace std::chrono_literals;
using graph::Computation;
using graph::Grammar;
using graph::GrammarDefinition;
using graph::Term;
using Output = std::vector<std::int64_t>;
using Path = std::filesystem::path;

constexpr const char* countdown = R"(# Two players count down.
param n = 3
message Count(k)
actor Player(partner: actor) {
  on Count(k) when k > 0 and not (self == partner) {
    let next = k - 1
    emit k; send Count(next) to partner
  }
  on Count(_) { become Done }
}
actor Done {}
start {
  new a = Player(b)
  new b = Player(a)
  send Count(n) to a
})";

/// The same in C++.
Grammar defined() {
  GrammarDefinition grammar;
  const Term n = grammar.parameter("n", 3);
  const Term k = "k";
  grammar.message("Count", {"k"});
  grammar.actor("Player", {graph::acquaintance("partner")});
  grammar.actor("Done");
  grammar.on("Player", "Count", {"k"})
      .when(k > 0)
      .let("next", k - 1)
      .emit(k)
      .send("partner", "Count", {"next"});
  grammar.on("Player", "Count", {"_"}).become("Done");
  grammar.start.create("a", "Player", {"b"}).create("b", "Player", {"a"}).send("a", "Count", {n});
  return Grammar(grammar);
}

void exploring() {
  // Whichever number comes first decides the fate.
  const Grammar grammar(graph::parse_grammar(R"(
    message Pick(k)
    actor Open {
      on Pick(k) when k == 1 { become Drain }
      on Pick(k) when k == 2 { become Deaf }
      on Pick(k) when k == 3 { become Echo }
    }
    actor Drain { on Pick(_) {} }
    actor Deaf {}
    actor Echo { on Pick(k) { send Pick(k) to self } }
    start { new a = Open  send Pick(1) to a  send Pick(2) to a  send Pick(3) to a })"));
  const graph::Exploration all = graph::explore(grammar);
  expect(all.configurations == 7 && all.terminal() == 2 && all.stuck() == 1 && !all.confluent());
  expect(graph::explore(defined()).confluent());
  expect(graph::run_sequentially(defined()).last.output() == Output{3, 2, 1});
}

void on_actors(const Path& folder) {
  orrery::io::write_file(folder / "countdown.grammar", countdown);
  GrammarDefinition definition = graph::read_grammar(folder / "countdown.grammar");
  definition.set("n", 4);
  const Grammar grammar(definition);
  orrery::Runtime runtime({.nodes = 2});
  const orrery::GrammarOptions options{.limits = {.rewrites = 100}, .record_history = true};
  const orrery::GrammarResult result =
      runtime.run([&] { return orrery::run_grammar(grammar, options); });
  expect(result.last.output() == Output{4, 3, 2, 1} && result.rewrites == 5);
  expect(graph::Rewriter(grammar).derivation_of(result.history).size() == 5);
  expect(runtime.run([] { return orrery::run_grammar(defined()); }).rewrites == 4);
}

/// A boss hands a job each to two workers, at the end of its 10 ns. They take 20 ns and 30 ns.
Computation two_jobs() {
  const auto job = [](std::uint32_t worker, std::chrono::nanoseconds end) {
    return Computation::Event{.actor = worker,
                              .actor_type = 2,
                              .message_type = 3,
                              .node = static_cast<int>(worker) - 1,
                              .cause = 0,
                              .ordinal = worker - 1,
                              .bytes = 100 * worker,
                              .sent = 10ns,
                              .start = 10ns,
                              .end = end,
                              .follows_silence = false};
  };
  return {
      .nodes = 2,
      .complete = true,
      .names = {"Boss", "Begin", "Worker", "Job"},
      .actors = {{.host = 1, .index = Computation::Actor::no_index, .home = 0},
                 {.host = 2, .index = 0, .home = 0},
                 {.host = 2, .index = 1, .home = 1}},
      .events = {
          {.message_type = 1, .cause = graph::no_event, .end = 10ns}, job(1, 30ns), job(2, 40ns)}};
}

void computations(const Path& folder) {
  const Computation run = two_jobs();
  expect(run.actor_name(run.events[2]) == "Worker#2" && run.events[2].duration() == 30ns);
  expect(run.actors[0] < run.actors[1] && run.events[1] != run.events[2]);
  orrery::io::write_file(folder / "jobs.trace", graph::to_trace(run));
  const Computation read = graph::read_trace(folder / "jobs.trace");
  expect(read.actors == run.actors && read.names.at(read.events.at(2).message_type) == "Job");
  expect(
      throws<graph::TraceError>([&] { return graph::read_trace(folder / "countdown.grammar"); }));
  expect(mentions(graph::to_perfetto(run), "traceEvents") && mentions(graph::to_dot(run), "Job"));

  const graph::Profile profile = graph::profile(run);
  expect(profile.work.events == 3 && profile.work.time == 60ns && profile.work.bytes == 300);
  expect(profile.elapsed == 40ns && profile.depth == 2 && profile.critical_time == 40ns);
  expect(profile.critical_path == std::vector<graph::EventId>{0, 2});
  expect(profile.parallelism() == 1.5 && profile.nodes.at(0).events == 2);
  const graph::Profile::ActorLoad actor = profile.actors.at(0);
  const graph::Profile::EdgeLoad edge = profile.edges.at(0);
  expect(actor.example == 2 && actor.load.time == 30ns && edge.example == 2);
  graph::Profile::Load load = edge.load;
  load.add(run.events[1]);
  expect(load.bytes == 300);

  const graph::Cut early = graph::Cut::after(run, 1);
  const graph::Cut late(run, {2});
  expect(late.contains(0) && !late.contains(1) && graph::Cut::at(run, 5ns).size() == 1);
  const graph::Snapshot snapshot = graph::snapshot(run, early);
  const graph::Snapshot::Actor boss = snapshot.actors.at(0);
  expect(snapshot.size() == 5 && boss.version == 1 && boss.event == 0);
  expect(snapshot.messages.size() == 2 && snapshot.name(run, 4) == "Job@2");
  const graph::StructuredTransformation change = graph::transformation(run, early, late);
  expect(change.first.size() == 5 && change.last.size() == 4);
  expect(std::ranges::is_permutation(change.inherits.at(2), std::vector<std::uint32_t>{2, 4}));
  expect(mentions(graph::to_dot(run, snapshot), "digraph"));
  expect(mentions(graph::to_dot(run, change), "digraph"));
}

}  // namespace

int main() {
  const Path folder = fresh_folder();
  exploring();
  on_actors(folder);
  computations(folder);
}
