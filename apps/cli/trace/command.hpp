#pragma once

#include "cli/command.hpp"

namespace trace {

/// `orrery trace`: summarises, cuts and exports a computation graph.
cli::Command command();

}  // namespace trace
