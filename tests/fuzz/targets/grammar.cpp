#include <orrery/graph/rewriter.hpp>

#include "fuzz/targets.hpp"

bool fuzz::grammar(std::string_view input) try {
  using namespace orrery::graph;
  const Grammar checked(parse_grammar(input, "rules"));
  const GrammarRun run = run_sequentially(checked, 1, {.rewrites = 200, .size = 200});
  expect(to_dot(checked, run.last).starts_with("digraph"), "the end can be drawn");
  return true;
} catch (const orrery::graph::GrammarError& error) {
  return refused(error, "rules");
} catch (const orrery::graph::RewriteError&) {
  return true;
}
