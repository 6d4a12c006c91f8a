#include <orrery/graph/explore.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/grammars.hpp"

using namespace orrery::graph;
using Catch::Contains;

namespace {

Grammar compile(const std::string& text) { return Grammar(parse_grammar(text)); }

bool lists(const Grammar& grammar, const Exploration& exploration, const Configuration& end) {
  return std::ranges::any_of(exploration.fates, [&](const Fate& fate) {
    return isomorphic(grammar, fate.configuration, end);
  });
}

}  // namespace

TEST_CASE("isomorphism classes of functional graphs are counted as published") {
  // Mappings from n unlabelled points to themselves: OEIS A001372. Two 3-cycles and a 6-cycle are
  // among those that colour refinement alone cannot tell apart.
  const Grammar grammar = compile("actor A(next: actor) start {}");
  const auto classes = [&](int points, bool only_permutations) {
    std::vector<Configuration> found;
    std::vector<std::int64_t> image(points);
    const auto next_mapping = [&] {
      if (only_permutations) return std::ranges::next_permutation(image).found;
      return std::ranges::any_of(image, [&](auto& to) { return (to = (to + 1) % points) != 0; });
    };
    if (only_permutations) std::iota(image.begin(), image.end(), 0);
    do {
      Configuration graph;
      for (int at = 0; at < points; ++at) graph.actors.push_back({at, {0, {image[at]}}});
      if (std::ranges::none_of(found, [&](auto& old) { return isomorphic(grammar, old, graph); })) {
        found.push_back(graph);
      }
    } while (next_mapping());
    return found.size();
  };
  CHECK(classes(4, false) == 19);
  CHECK(classes(5, false) == 47);
  CHECK(classes(6, true) == 11);  // The partitions of 6.
}

TEST_CASE("the examples without a race have one fate, however many orders there are") {
  for (const auto& [name, n] :
       {std::pair{"factorial", 10}, {"sieve", 100}, {"tree_search", 31}, {"stack", 5}}) {
    INFO(name);
    const Grammar grammar = test::example_grammar(name, n);
    const Exploration exploration = explore(grammar);
    CHECK(exploration.confluent());
    CHECK(exploration.terminal() == 1);
    CHECK(exploration.stuck() == 0);
    CHECK(lists(grammar, exploration, run_sequentially(grammar, 7).last));
  }
}

TEST_CASE("the philosophers' deadlock is found, with a derivation that leads to it") {
  for (const std::size_t n : {2, 3, 5}) {
    const Grammar grammar = test::example_grammar("philosophers", static_cast<std::int64_t>(n));
    const Exploration exploration = explore(grammar);
    CHECK(exploration.terminal() == 2);
    CHECK(exploration.stuck() == 1);
    CHECK_FALSE(exploration.confluent());
    const Fate& deadlock = exploration.fates.front();
    REQUIRE(deadlock.kind == Fate::Kind::stuck);
    CHECK(deadlock.derivation.size() == 3 * n);  // Each is seated, takes a fork and hears of it.
    const Configuration end = Rewriter(grammar).follow(deadlock.derivation);
    CHECK(end.messages.size() == n);
    CHECK(end.output().empty());
  }
}

TEST_CASE("independent rewrites are not permuted, and equal actors are not told apart") {
  const auto workers = [](bool distinct) {
    std::string text = "message Go actor Idle(id) { on Go { become Done(id) } } actor Done(id)";
    text += " start {";
    for (int i = 0; i < 10; ++i) {
      text += fmt::format(" new w{0} = Idle({1}) send Go to w{0}", i, distinct ? i : 0);
    }
    return compile(text + "}");
  };
  CHECK(explore(workers(true), {.reduce = false}).configurations == 1024);
  CHECK(explore(workers(false), {.reduce = false}).configurations == 11);
  CHECK(explore(workers(true)).configurations == 11);
}

TEST_CASE("the order of one actor's output is a race, and that of different actors is not") {
  const std::string printer = "message M(k) actor P { on M(k) { emit k } } start { new a = P ";
  CHECK(explore(compile(printer + "send M(1) to a send M(2) to a send M(3) to a }")).terminal() ==
        6);
  CHECK(explore(compile(printer + "new b = P send M(1) to a send M(2) to b }"), {.reduce = false})
            .confluent());
}

TEST_CASE("endless runs are fates too, and hide nothing") {
  const std::string loop =
      "message Tick message Stop message Jam actor Done "
      "actor Jammed { on Tick { send Tick to self } on Stop {} } "
      "actor Clock { on Tick { send Tick to self } on Stop { become Idle } "
      "on Jam { become Jammed } } actor Idle { on Tick {} on Jam {} } "
      "start { new c = Clock send Tick to c ";
  const Exploration for_ever = explore(compile(loop + "}"));
  CHECK(for_ever.terminal() == 0);
  CHECK(for_ever.confluent());
  CHECK(explore(compile(loop + "send Stop to c }")).confluent());
  const Exploration either = explore(compile(loop + "send Stop to c send Jam to c }"));
  CHECK(either.terminal() == 1);
  CHECK_FALSE(either.confluent());
  const Exploration beside =
      explore(compile(loop + "send Stop to c send Jam to c new late = Clock send Tick to late }"));
  CHECK(beside.count(Fate::Kind::endless) == 2);
}

TEST_CASE("the reduced search finds the fates of the full one, and random runs end in them") {
  std::mt19937 random(1);
  int races = 0;
  int savings = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string text = test::random_grammar(random);
    INFO(text);
    const Grammar grammar = compile(text);
    const Exploration full = explore(grammar, {.reduce = false});
    const Exploration reduced = explore(grammar);
    REQUIRE(reduced.terminal() == full.terminal());
    REQUIRE(reduced.stuck() == full.stuck());
    REQUIRE(lists(grammar, reduced, run_sequentially(grammar, round).last));
    races += !full.confluent();
    savings += reduced.configurations < full.configurations;
  }
  CHECK(races > 50);
  CHECK(savings > 50);
}

TEST_CASE("exploration stops at its limits, and says which") {
  const Grammar counter = compile(
      "message M(k) actor A { on M(k) { send M(k + 1) to self } } start { new a = A send M(0) to a "
      "}");
  CHECK_THROWS_WITH(explore(counter, {.max_configurations = 99}), Contains("limit of 99;"));
  CHECK_THROWS_WITH(explore(counter, {.max_bytes = 9999}), Contains("limit of 9999 bytes"));
  const Grammar chain = compile(
      "message M actor A(tail: actor) { on M { new link = A(tail) become A(link) send M to self } }"
      "start { new a = A(a) send M to a }");
  CHECK_THROWS_WITH(explore(chain, {.max_size = 200}), Contains("runaway growth"));
}
