#pragma once

#include "cli/command.hpp"

namespace nbody {

/// `orrery nbody`.
cli::Command command();

}  // namespace nbody
