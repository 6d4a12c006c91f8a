#pragma once

#include <orrery/graph/rewriter.hpp>

#include <cstdint>
#include <vector>

namespace orrery::graph {

struct ExploreOptions {
  std::uint64_t max_configurations = 1'000'000;
  std::uint64_t max_size = 5'000;  ///< Of one configuration, counted as in `GrammarLimits`.
  std::uint64_t max_bytes = std::uint64_t{1} << 30;  ///< Of all that are kept, roughly.
  /// Whether to take independent rewrites in one order only. The fates are the same either way.
  bool reduce = true;
};

/// Something that a run can come to, and never leave.
struct Fate {
  enum class Kind {
    finished,  ///< Terminal: every message has been handled.
    stuck,     ///< Terminal, with a message that no production takes.
    endless    ///< One of a set of configurations that lead only to each other.
  };

  Kind kind = Kind::finished;
  Configuration configuration;
  Derivation derivation;  ///< A shortest one among those explored.
};

struct Exploration {
  std::uint64_t configurations = 0;  ///< Those visited, up to isomorphism.
  std::vector<Fate> fates;           ///< All of them, up to isomorphism; the nearest first.

  std::size_t count(Fate::Kind kind) const;
  std::size_t terminal() const { return fates.size() - count(Fate::Kind::endless); }
  std::size_t stuck() const { return count(Fate::Kind::stuck); }
  /// Whether any two runs can be continued to the same configuration.
  bool confluent() const { return fates.size() == 1; }
};

/// Tries every order of delivery. Throws `RewriteError` if one of them does, or at a limit.
Exploration explore(const Grammar& grammar, const ExploreOptions& options = {});

}  // namespace orrery::graph
