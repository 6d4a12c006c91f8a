#pragma once

#include "cli/command.hpp"
#include "cli/nbody/settings.hpp"

namespace nbody {

/// Runs the simulation that `settings` describe, and writes its outputs.
cli::Summary run(const Settings& settings, const cli::Invocation& invocation);

}  // namespace nbody
