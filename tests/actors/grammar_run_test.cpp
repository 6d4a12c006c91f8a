#include <orrery/grammar.hpp>
#include <orrery/graph/explore.hpp>

#include <algorithm>
#include <set>

#include "support/files.hpp"
#include "support/grammars.hpp"
#include "support/runtimes.hpp"

using namespace orrery;
using namespace orrery::graph;
using Catch::Contains;
using test::example_grammar;
using Values = std::vector<std::int64_t>;

namespace {

using Event = Computation::Event;

Grammar compile(const std::string& text) { return Grammar(parse_grammar(text)); }

GrammarResult run_on(Runtime& runtime, const Grammar& grammar, const GrammarOptions& options = {}) {
  GrammarResult result = runtime.run([&] { return run_grammar(grammar, options); });
  CHECK(runtime.dead_letters() == 0);
  return result;
}

// Runs a grammar, and has the reference rewriter take the same steps to the same end.
Configuration checked_run(Runtime& runtime, const Grammar& grammar) {
  const GrammarResult result = run_on(runtime, grammar, {.record_history = true});
  Rewriter rewriter(grammar);
  const Derivation derivation = rewriter.derivation_of(result.history);
  REQUIRE(result.history.complete);
  REQUIRE(derivation.size() == result.rewrites);
  REQUIRE(isomorphic(grammar, rewriter.follow(derivation), result.last));
  return result.last;
}

std::size_t fate_of(const Grammar& grammar, const Exploration& exploration,
                    const Configuration& end) {
  const auto fate = std::ranges::find_if(exploration.fates, [&](const Fate& each) {
    return isomorphic(grammar, each.configuration, end);
  });
  REQUIRE(fate != exploration.fates.end());
  return fate - exploration.fates.begin();
}

Options shuffled(int nodes, std::uint64_t seed) {
  return {.nodes = nodes, .transport = Transport::emulated_switch, .shuffle = seed};
}

}  // namespace

TEST_CASE("the examples give their answers on every network", "[everywhere]") {
  const Grammar factorial = example_grammar("factorial", 20);
  const Grammar sieve = example_grammar("sieve", 2000);
  const Grammar tree = example_grammar("tree_search", 1000);
  const Grammar stack = example_grammar("stack", 4);
  const Values primes = run_sequentially(sieve).last.output();
  REQUIRE(primes.size() == 303);
  test::with_every_network([&](const Options& options) {
    Runtime runtime(options);
    CHECK(run_on(runtime, factorial).last.output() == Values{2'432'902'008'176'640'000});
    CHECK(run_on(runtime, sieve).last.output() == primes);
    CHECK(run_on(runtime, tree).last.output() == Values{200});
    CHECK(checked_run(runtime, stack).output() == Values{4, 3, 2, 1});
  });
}

TEST_CASE("every run is a legal derivation, and ends where explore says that one can") {
  std::vector<Grammar> grammars = {
      example_grammar("philosophers", 2), example_grammar("philosophers", 4),
      example_grammar("factorial", 6),    example_grammar("sieve", 30),
      example_grammar("tree_search", 70), example_grammar("stack", 3)};
  std::mt19937 random(2);
  while (grammars.size() < 30) grammars.push_back(compile(test::random_grammar(random)));
  std::vector<Exploration> explorations;
  explorations.reserve(grammars.size());
  for (const Grammar& grammar : grammars) explorations.push_back(explore(grammar));

  std::vector<std::set<std::size_t>> fates_met(grammars.size());
  const auto run_all = [&](const Options& options) {
    Runtime runtime(options);
    for (std::size_t which = 0; which < grammars.size(); ++which) {
      INFO("grammar " << which);
      const Grammar& grammar = grammars[which];
      fates_met[which].insert(fate_of(grammar, explorations[which], checked_run(runtime, grammar)));
      // Without a history, messages travel in a shorter form.
      fates_met[which].insert(fate_of(grammar, explorations[which], run_on(runtime, grammar).last));
    }
  };
  for (int nodes = 1; nodes <= 5; ++nodes) {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
      INFO(nodes << " nodes, --shuffle " << seed);
      run_all(shuffled(nodes, seed));
    }
    run_all({.nodes = nodes, .transport = Transport::threads});
    run_all({.nodes = nodes, .transport = Transport::shm});
  }
  CHECK(fates_met[0].size() == 2);  // The philosophers have both dined and starved.
}

TEST_CASE("a history that has been tampered with is no derivation") {
  const Grammar grammar = example_grammar("sieve", 7);
  Runtime runtime({.nodes = 2});
  const Computation history = run_on(runtime, grammar, {.record_history = true}).history;
  const auto verdict = [&](const std::function<void(Computation&, Event&)>& tamper) {
    Computation forged = history;
    tamper(forged, forged.events.back());
    Rewriter(grammar).derivation_of(forged);
  };
  CHECK_NOTHROW(verdict([](Computation&, Event&) {}));
  CHECK_THROWS_WITH(verdict([](Computation& all, Event last) { all.events.push_back(last); }),
                    Contains("taken before"));
  CHECK_THROWS_WITH(verdict([](Computation&, Event& last) { last.ordinal = 9; }),
                    Contains("no such message"));
  CHECK_THROWS_WITH(verdict([](Computation&, Event& last) { last.actor = 0; }),
                    Contains("is not a step of the grammar"));
  CHECK_THROWS_WITH(verdict([](Computation&, Event& last) { last.actor_type ^= 1U; }),
                    Contains("another state"));
}

TEST_CASE("garbage is collected while a grammar runs, and its elements are used again") {
  const Grammar churn = compile(R"(
    message Go(left, a, b, c, d)  message Hello(k)
    actor Spark { on Hello(k) when k % 2500 == 0 { emit k }  on Hello(_) {} }
    actor Mill { on Go(left, a, b, c, d) when left > 0 {
                   new spark = Spark  send Hello(left) to spark  send Go(left - 1, b, c, d, a) to self }
                 on Go(_, a, b, c, d) { emit a * 1000 + b * 100 + c * 10 + d } }
    start { new mill = Mill  send Go(20001, 1, 2, 3, 4) to mill })");
  const Configuration expected = run_sequentially(churn).last;
  for (const int nodes : {1, 2, 3, 5}) {
    Runtime runtime({.nodes = nodes});
    const Configuration last = run_on(runtime, churn).last;
    CHECK(isomorphic(churn, last, expected));
    CHECK(last.next_actor < 10'000);
    CHECK(isomorphic(churn, checked_run(runtime, churn), expected));
  }
}

TEST_CASE("a collection spares an actor that only a waiting message leads to") {
  const Grammar grammar = compile(R"(
    message Carry(a, b, c, d, cargo: actor)  message Churn(left)  message Open  message Speak(k)
    actor Cargo(value) { on Speak(k) { emit value + k } }
    actor Shut { on Open { become Opened } }
    actor Opened { on Carry(a, b, c, d, cargo) { send Speak(a + b + c + d) to cargo } }
    actor Mill(door: actor) {
      on Churn(left) when left % 1000 == 1 {
        new cargo = Cargo(left)  send Carry(1, 2, 3, 4, cargo) to door  send Churn(left - 1) to self }
      on Churn(left) when left > 0 { new junk = Cargo(0)  send Churn(left - 1) to self }
      on Churn(_) { send Open to door } }
    start { new door = Shut  new mill = Mill(door)  send Churn(12000) to mill })");
  Values expected;
  for (int left = 1; left < 12'000; left += 1000) expected.push_back(left + 10);
  for (const int nodes : {1, 2, 3, 5}) {
    Runtime runtime({.nodes = nodes, .transport = Transport::shm});
    const Configuration last = run_on(runtime, grammar).last;
    Values output = last.output();
    std::ranges::sort(output);
    CHECK(output == expected);
    CHECK(last.actors.size() == 2);
    CHECK(last.next_actor < 12'000);
  }
}

TEST_CASE("an actor that loops until it is told to stop does not starve the one that tells it") {
  const Grammar grammar = compile(R"(
    message Tick  message Stop  message Build(left)
    actor Clock { on Tick { send Tick to self }  on Stop { become Stopped } }
    actor Stopped { on Tick { emit 1 } }
    actor Builder(clock: actor) { on Build(left) when left == 0 { send Stop to clock }
                                  on Build(left) { new next = Builder(clock)  send Build(left - 1) to next } }
    start { new clock = Clock  new builder = Builder(clock)
            send Tick to clock  send Build(300) to builder })");
  for (const int nodes : {1, 2}) {
    Runtime runtime({.nodes = nodes});
    CHECK(run_on(runtime, grammar).last.output() == Values{1});
  }
}

TEST_CASE("faults and limits end a distributed run with the reference's error") {
  const auto loop = [](const std::string& body) {
    return compile("message M actor A { on M { send M to self " + body +
                   " } } start { new a = A send M to a }");
  };
  const GrammarOptions tight{.limits = {.rewrites = 50'000, .size = 1000}};
  for (const int nodes : {1, 2, 3, 5}) {
    const auto run = [&](const Grammar& grammar, const GrammarOptions& options) {
      Runtime runtime({.nodes = nodes});
      return run_on(runtime, grammar, options).rewrites;
    };
    CHECK_THROWS_WITH(run(example_grammar("factorial", 21), {}),
                      Contains("factorial.grammar:19:41: integer overflow"));
    CHECK_THROWS_AS(run(compile("start { emit 1 / 0 }"), {}), RewriteError);
    CHECK_THROWS_WITH(run(loop("new junk = A"), tight), Contains("limit of 50000 rewrites"));
    CHECK_THROWS_WITH(run(loop("send M to self"), tight), Contains("runaway growth"));
    CHECK_THROWS_WITH(run(loop("new b = A send M to b"), tight), Contains("runaway growth"));
    CHECK_THROWS_WITH(run(loop("emit 1"), tight), Contains("runaway growth"));
    CHECK(run(example_grammar("factorial", 10), {.limits = {.rewrites = 22}}) == 22);
    CHECK_THROWS_WITH(run(example_grammar("factorial", 10), {.limits = {.rewrites = 21}}),
                      Contains("limit of 21 rewrites"));
  }
}
