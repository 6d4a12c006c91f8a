#include <orrery/graph/rewriter.hpp>

#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/grammars.hpp"

using namespace orrery::graph;
using Catch::Contains;
using Values = std::vector<std::int64_t>;

namespace {

Grammar compile(const std::string& text) { return Grammar(parse_grammar(text, "g")); }
Values output_of(const std::string& text) { return run_sequentially(compile(text)).last.output(); }

}  // namespace

TEST_CASE("the example grammars give known answers in any order of delivery") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto output = [&](const std::string& name, std::int64_t n) {
      const GrammarRun run = run_sequentially(test::example_grammar(name, n), seed);
      CHECK(run.last.messages.empty());
      return run.last.output();
    };
    CHECK(output("factorial", 0) == Values{1});
    CHECK(output("factorial", 20) == Values{2'432'902'008'176'640'000});
    CHECK(output("sieve", 1).empty());
    CHECK(output("sieve", 31) == Values{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31});
    CHECK(output("tree_search", 100) == Values{20});  // The squares of 3, 7, 13, 17, ... end in 9.
    CHECK(output("stack", 4) == Values{4, 3, 2, 1});
  }
  CHECK(run_sequentially(test::example_grammar("sieve", 1000)).last.output().size() == 168);
  CHECK(run_sequentially(test::example_grammar("factorial", 10)).rewrites == 11 + 10 + 1);
}

TEST_CASE("a successor inherits its actor's edges, and new actors may name each other") {
  const Grammar grammar = compile(R"(
    message Go(friend: actor)
    actor Old { on Go(friend) { new a = Pair(b, friend)  new b = Pair(a, self)
                                become New(7, a)  send Go(b) to friend } }
    actor New(value, child: actor)
    actor Pair(twin: actor, other: actor)
    actor Watcher(target: actor)
    start { new old = Old  new watcher = Watcher(old)  send Go(watcher) to old })");
  Rewriter rewriter(grammar);
  Configuration now = rewriter.start();
  rewriter.rewrite(now, 0);
  std::vector<std::string> states;
  states.reserve(now.actors.size());
  for (const auto& actor : now.actors) states.push_back(grammar.text(actor.state));
  CHECK(states ==
        std::vector<std::string>{"New(7, #2)", "Watcher(#0)", "Pair(#3, #1)", "Pair(#2, #0)"});
  REQUIRE(now.messages.size() == 1);
  CHECK(now.messages[0].destination == 1);
  CHECK_THROWS_WITH(rewriter.rewrite(now, 1), "no production of Watcher(#0) takes Go(#3)");
  CHECK(rewriter.describe({0}).at(0) ==
        "line 3: #0 Old takes Go(#1), creates #2 Pair(#3, #1), creates #3 Pair(#2, #0), "
        "sends Go(#3) to #1, becomes New(7, #2)");
}

TEST_CASE("garbage is what neither a root nor a message leads to") {
  const Grammar grammar = compile(R"(
    message Go  message Carry(cargo: actor)
    actor Link(next: actor)  actor Plain
    actor Maker { on Go {
      new a = Link(b)  new b = Link(a)  new admirer = Link(self)
      new addressee = Plain  new cargo = Link(deep)  new deep = Plain  new kept = Plain
      send Carry(cargo) to addressee  become Link(kept) } }
    start { new maker = Maker  new idle = Plain  send Go to maker })");
  std::vector<ActorId> left;
  for (const auto& actor : Rewriter(grammar).follow({0}).actors) left.push_back(actor.id);
  CHECK(left == std::vector<ActorId>{0, 1, 5, 6, 7, 8});
}

TEST_CASE("formulas follow the usual precedence and C's division") {
  CHECK(output_of("start { emit 2 + 3 * 4 - 1  emit (2 + 3) * -4  emit 7 - 2 - 1  emit 7-2 "
                  "emit -7 / 2  emit -7 % 2  let x = 6  emit - - x * x "
                  "emit -9223372036854775808 % -1 }") == Values{13, -20, 4, 5, -3, -1, 36, 0});
  const auto holds = [](const std::string& guard) {
    return output_of("message M actor A { on M when " + guard +
                     " { emit 1 } on M { emit 0 } } start { new a = A send M to a }") == Values{1};
  };
  CHECK(holds("1 < 2 and 2 <= 2 and 3 > 2 and 3 >= 3 and 1 != 2 and self == self"));
  CHECK_FALSE(holds("2 < 2 or 3 <= 2 or 2 > 2 or 2 >= 3 or 1 != 1 or 1 == 2"));
  CHECK(holds("1 == 1 or 1 == 2 and 1 == 2"));
  CHECK(holds("not 1 == 2 and not not 1 == 1"));
  CHECK(holds("1 == 1 or 1 / 0 == 0"));
  CHECK_FALSE(holds("1 == 2 and 1 / 0 == 0"));
}

TEST_CASE("arithmetic faults name the place and the limit") {
  CHECK_THROWS_WITH(run_sequentially(test::example_grammar("factorial", 21)),
                    Contains("factorial.grammar:19:41: integer overflow in 21 * "
                             "2432902008176640000") &&
                        Contains("9223372036854775807"));
  for (const std::string sum : {"9223372036854775807 + 1", "-9223372036854775808 - 1",
                                "-9223372036854775808 / -1", "-(-9223372036854775808)"}) {
    CHECK_THROWS_WITH(output_of("start { emit " + sum + " }"), Contains("integer overflow"));
  }
  CHECK_THROWS_WITH(output_of("start { emit 1 / 0 }"), "g:1:16: division by zero in 1 / 0");
  CHECK_THROWS_AS(output_of("start { emit 1 % 0 }"), RewriteError);
}

TEST_CASE("a run that does not end meets a limit, but garbage does not count") {
  const auto loop = [](const std::string& body) {
    run_sequentially(compile("message M actor A { on M { send M to self " + body +
                             " } } start { new a = A send M to a }"),
                     0, {.rewrites = 5000, .size = 100});
  };
  CHECK_THROWS_WITH(loop("new junk = A"), Contains("limit of 5000 rewrites"));
  CHECK_THROWS_WITH(loop("send M to self"), Contains("runaway growth") && Contains("of 100"));
  CHECK_THROWS_WITH(loop("emit 1"), Contains("runaway growth"));
}

TEST_CASE("a faulty grammar is refused at its line and column") {
  const std::string head = "message M(k, who: actor)\nactor A(next: actor) { on M(k, who)\n";
  const std::string tail = "}\nstart { new root = A(root) }";
  const std::pair<std::string, std::string> productions[] = {
      {"{ send M(1, who) to next.next }", "g:3:25: a production cannot reach beyond its acq"},
      {"{ send M(1, who) to root }", "g:3:21: 'root' is unknown here: a production cannot reach"},
      {"{ send M(1, who) to k }", "g:3:21: a destination must be an actor, and this is an integer"},
      {"{ send M(1, who + 1) to who }", "g:3:13: an operand must be an integer"},
      {"{ send M(1) to who }", "g:3:8: M(k, who) has 2 field(s), and is given 1"},
      {"{ send N to who }", "g:3:8: 'N' is not declared as a message"},
      {"{ send M(1, who) who }", "g:3:18: expected 'to'"},
      {"{ send M(1 who) to who }", "g:3:12: expected ',' or ')'"},
      {"{ emit who }", "g:3:8: what is emitted must be an integer"},
      {"{ emit 1.5 }", "g:3:9: numbers are integers"},
      {"{ emit 1e3 }", "g:3:9: numbers are integers"},
      {"{ emit 9223372036854775808 }", "g:3:8: this integer does not fit in 64 bits"},
      {"{ emit 1 + }", "g:3:12: expected a value"},
      {"{ emit 1 \xe2\x88\x92 2 }", "g:3:10: outside comments, a grammar is plain ASCII"},
      {"{ print 1 }", "g:3:3: expected 'send', 'new'"},
      {"{ let next = 1 }", "g:3:7: 'next' already names something"},
      {"{ let to = 1 }", "g:3:7: expected a name that is not a keyword"},
      {"{ become A(who) become A(who) }", "g:3:24: an actor has one successor"},
      {"when k {}", "g:3:6: a guard must be a condition"},
      {"when k = 1 {}", "g:3:8: conditions are written with =="},
      {"when who == 1 {}", "g:3:13: the other side must be an actor"},
      {"{ emit " + std::string(100'000, '(') + " }", "this formula is too long"}};
  for (const auto& [production, message] : productions) {
    CHECK_THROWS_WITH(compile(fmt::format("{}{}{}", head, production, tail)), Contains(message));
  }
  const std::pair<std::string, std::string> files[] = {
      {"", "g:1:1: expected 'start"},
      {"start {}\nstart {}", "g:2:1: a grammar has one 'start'"},
      {"start {", "g:1:8: expected 'send'"},
      {"actors A", "g:1:1: expected 'param'"},
      {"actor A actor A start {}", "g:1:15: 'A' is declared twice"},
      {"actor A(x: int) start {}", "g:1:12: expected 'actor'"},
      {"actor A(a, b, c, d, e, f, g, h, i) start {}", "9 fields, and the limit is 8"},
      {"message M start { send M to self }", "g:1:29: 'self' is unknown here"},
      {"actor A start { become A }", "has no actor to 'become'"}};
  for (const auto& [text, message] : files) CHECK_THROWS_WITH(compile(text), Contains(message));
  CHECK_THROWS_WITH(parse_grammar("param n = 1 start {}").set("m", 1),
                    "the grammar has no parameter 'm'; it has n");
  CHECK_THROWS_WITH(read_grammar("/no/such"), "cannot read /no/such: No such file or directory");
  CHECK_THROWS_WITH(read_grammar("/"), Contains("Is a directory"));
}

TEST_CASE("a grammar reads the same however it was saved") {
  for (const std::string end : {"\n", "\r\n", "\r", " \t\n\n"}) {
    CHECK(output_of(fmt::format("\xef\xbb\xbf# caf\xc3\xa9{0}param n = -3;{0}start {{{0}"
                                "\temit n; # one{0}emit 4{0}}} # no end of line",
                                end)) == Values{-3, 4});
  }
}

TEST_CASE("a grammar of the first release keeps its meaning") {
  const Grammar grammar(
      read_grammar(test::in_source_tree("tests/grammars/format-1/every_form.grammar")));
  const GrammarRun run = run_sequentially(grammar);
  CHECK(run.last.output() == Values{(-(16 + 4) / 3) - 3, INT64_MAX});
  CHECK(run.rewrites == 8);
  CHECK(run.last.messages.empty());
}

TEST_CASE("a grammar written in C++ is checked like one written as text") {
  GrammarDefinition definition;
  const Term n = definition.parameter("n", 4);
  const Term k = "k";
  definition.message("Count", {"k"});
  definition.actor("Counter", {acquaintance("peer")});
  definition.on("Counter", "Count", {"k"})
      .when(k <= n)
      .when(!(k == 3))
      .emit(-k * k)
      .send("peer", "Count", {k + 1});
  definition.start.create("a", "Counter", {"b"}).create("b", "Counter", {"a"});
  definition.start.send("a", "Count", {0});
  const GrammarRun run = run_sequentially(Grammar(definition));
  CHECK(run.last.output() == Values{0, -1, -4});
  CHECK(run.last.messages.size() == 1);

  const int line = __LINE__ + 1;
  definition.on("Counter", "Count", {"k"}).send("a", "Count", {k});
  CHECK_THROWS_WITH(Grammar(definition),
                    Contains(fmt::format("grammar_test.cpp:{}: 'a' is unknown here", line)));
}

TEST_CASE("a drawing has every actor, message and edge, and keeps names as text") {
  GrammarDefinition definition;
  definition.actor("A\"\\N&lt;", {"size", acquaintance("peer")});
  definition.message("M", {acquaintance("from")});
  definition.start.create("a", "A\"\\N&lt;", {5, "a"}).send("a", "M", {"a"}).emit(9);
  const Grammar grammar(definition);
  CHECK(to_dot(grammar, Rewriter(grammar).start()) == R"(digraph configuration {
  label="output: 9";
  a0 [label="#0 A\"\\N&amp;lt;\nsize = 5", peripheries=2];
  a0 -> a0 [label="peer"];
  m0 [label="M", shape=box, style=filled, fillcolor=wheat];
  m0 -> a0 [style=bold];
  m0 -> a0 [label="from"];
}
)");
}
