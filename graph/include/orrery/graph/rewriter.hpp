#pragma once

#include <orrery/graph/computation.hpp>
#include <orrery/graph/detail/grammar_machine.hpp>
#include <orrery/graph/grammar.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace orrery::graph {

/// The messages that are rewritten, one after another, from the start configuration.
using Derivation = std::vector<MessageId>;

/// The meaning of a grammar: one rewrite at a time, on the whole graph. Every other way to run a
/// grammar is checked against it.
class Rewriter {
 public:
  explicit Rewriter(const Grammar& grammar) : grammar_(grammar), machine_(grammar.program()) {}

  Configuration start();
  /// Whether some production takes this message, with its destination as it now is.
  bool can_rewrite(const Configuration& configuration, const Configuration::Message& message);
  /// Replaces a message and its destination by that actor's successor, which inherits its id and
  /// so its edges, and by new actors and messages, which take the next ids. Returns the line of
  /// the production. Throws `std::invalid_argument` if there is none. Garbage stays.
  std::size_t rewrite(Configuration& configuration, MessageId message);

  /// The configuration that a derivation leads to, without its garbage.
  Configuration follow(const Derivation& derivation);
  /// A sentence for each step of a derivation.
  std::vector<std::string> describe(const Derivation& derivation);

  /// Reads the history of a run as a derivation. Throws `std::invalid_argument` at the first event
  /// that the grammar does not allow.
  Derivation derivation_of(const Computation& history);

 private:
  const detail::Rule* match(const Configuration& configuration,
                            const Configuration::Message& message);

  Grammar grammar_;
  detail::Machine machine_;
};

/// How a run ended.
struct GrammarRun {
  Configuration last;  ///< Without garbage. Any message that is left in it is stuck.
  std::uint64_t rewrites = 0;
};

/// Rewrites until no production applies, delivering messages in an order that `seed` picks.
GrammarRun run_sequentially(const Grammar& grammar, std::uint64_t seed = 0,
                            const GrammarLimits& limits = {});

}  // namespace orrery::graph
