#pragma once

#include "cli/command.hpp"

namespace grammar {

/// `orrery grammar`, and its two subcommands.
cli::Command command();
cli::Command run_command();
cli::Command explore_command();

}  // namespace grammar
