#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace cli {

/// Runs the subcommand of `program` that `arguments` name, prints its summary or its error, and
/// returns the exit status: 0 done, 1 the run failed, 2 bad usage or input.
int dispatch(const Command& program, std::vector<std::string> arguments);

}  // namespace cli
