#pragma once

#include <orrery/graph/grammar.hpp>

#include <string>
#include <utility>
#include <vector>

#include "cli/command.hpp"

namespace grammar {

/// A grammar's file, and values for its parameters.
struct Source {
  void add_options(cli::Command& command);
  /// Throws `InputError` for a grammar that is refused.
  orrery::graph::Grammar load() const;

  std::string file;
  std::vector<std::pair<std::string, std::int64_t>> values;
};

/// A line for each of the first few messages of a terminal configuration, and where it waits.
std::vector<std::string> stuck_messages(const orrery::graph::Grammar& grammar,
                                        const orrery::graph::Configuration& configuration);

}  // namespace grammar
