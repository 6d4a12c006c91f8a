#pragma once

#include "cli/command.hpp"

namespace cli {

/// Runs the subcommand of `program` that `argv` names, prints its summary or its error, and
/// returns the exit status: 0 done, 1 the run failed, 2 bad usage or input.
int dispatch(const Command& program, int argc, const char* const* argv);

}  // namespace cli
