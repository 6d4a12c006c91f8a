// Defines a grammar in C++, checks every order of delivery, and then runs it on real actors.

#include <orrery/grammar.hpp>
#include <orrery/graph/explore.hpp>
#include <orrery/runtime.hpp>

#include <iostream>

using namespace orrery::graph;

Grammar countdown() {
  GrammarDefinition grammar;
  const Term n = grammar.parameter("n", 3);
  const Term k = "k";
  grammar.message("Count", {"k"});
  grammar.actor("Player", {acquaintance("partner")});
  grammar.on("Player", "Count", {"k"}).when(k > 0).emit(k).send("partner", "Count", {k - 1});
  grammar.on("Player", "Count", {"_"});
  grammar.start.create("a", "Player", {"b"}).create("b", "Player", {"a"}).send("a", "Count", {n});
  return Grammar(grammar);
}

orrery::Task<> play() {
  const Grammar grammar = countdown();
  std::cout << (explore(grammar).confluent() ? "no race\n" : "a race\n");
  const orrery::GrammarResult result = co_await orrery::run_grammar(grammar);
  for (const std::int64_t value : result.last.output()) std::cout << value << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, play); }
