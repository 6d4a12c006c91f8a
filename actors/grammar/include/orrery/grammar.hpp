#pragma once

#include <orrery/graph/rewriter.hpp>
#include <orrery/task.hpp>

namespace orrery {

struct GrammarOptions {
  graph::GrammarLimits limits;
  bool record_history = false;
};

struct GrammarResult : graph::GrammarRun {
  /// If it was asked for: an event for the start, for each actor's creation and for each rewrite.
  /// `Rewriter::derivation_of` turns it into a derivation.
  graph::Computation history;
};

/// Runs a grammar on real actors, spread over all nodes, until no production applies. A value in
/// the output comes after any whose emission led to it. Throws `graph::RewriteError`.
///
/// It learns of the end, and collects garbage, at `quiescence()`: so the rest of the program has to
/// fall silent too.
Task<GrammarResult> run_grammar(graph::Grammar grammar, GrammarOptions options = {});

}  // namespace orrery
