#pragma once

#include <orrery/graph/configuration.hpp>
#include <orrery/graph/detail/grammar_program.hpp>
#include <orrery/graph/grammar_definition.hpp>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace orrery::graph {

/// A run cannot go on: arithmetic has overflowed or divided by zero, or a limit has been passed.
class RewriteError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where a run counts as having run away, and throws `RewriteError`.
struct GrammarLimits {
  std::uint64_t rewrites = 100'000'000;
  std::uint64_t size = 1'000'000;  ///< Actors that are not garbage, messages and values emitted.
};

namespace detail {

void check_rewrites(std::uint64_t limit, std::uint64_t done);
void check_size(std::uint64_t limit, std::size_t actors, std::size_t messages,
                std::size_t emissions);
inline void check_size(std::uint64_t limit, const Configuration& configuration) {
  check_size(limit, configuration.actors.size(), configuration.messages.size(),
             configuration.emissions.size());
}

}  // namespace detail

/// An actor grammar that has been checked, and can be run or explored. Copies are cheap.
class Grammar {
 public:
  /// Throws `GrammarError` for a production that is ill-typed or reaches beyond its acquaintances.
  explicit Grammar(const GrammarDefinition& definition);

  /// The name of a label's state or message.
  const std::string& name(const Label& label) const { return symbol(label).name; }
  /// A label as it would be written, with `#id` for an actor: `Compute(4, #2)`.
  std::string text(const Label& label) const;

  /// Calls `visit(field, actor)` for each edge that leaves a label.
  void each_acquaintance(const Label& label,
                         std::invocable<std::size_t, ActorId> auto&& visit) const {
    const detail::Symbol& declared = symbol(label);
    for (std::size_t field = 0; field < declared.fields.size(); ++field) {
      if (declared.is_acquaintance(field)) visit(field, label.fields[field]);
    }
  }

  /// For Orrery's own use.
  const detail::Program& program() const { return *program_; }

 private:
  const detail::Symbol& symbol(const Label& label) const {
    return program_->symbols.at(label.symbol);
  }

  std::shared_ptr<const detail::Program> program_;
};

/// Removes the actors that no path leads to from a root or a message: nothing can reach them again.
void collect_garbage(const Grammar& grammar, Configuration& configuration);

/// Whether two configurations differ only in their ids, and in how the output of different actors
/// is interleaved.
bool isomorphic(const Grammar& grammar, const Configuration& one, const Configuration& other);

/// The configuration as a Graphviz graph. Actors are ellipses and messages are boxes.
std::string to_dot(const Grammar& grammar, const Configuration& configuration);

}  // namespace orrery::graph
