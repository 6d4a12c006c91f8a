#pragma once

#include "cli/command.hpp"

namespace plan {

/// `orrery plan`: what each schedule of a collective costs on a fabric.
cli::Command command();

}  // namespace plan
