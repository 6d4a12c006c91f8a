#pragma once

#include "cli/command.hpp"

namespace rules {

/// `orrery rules`: which lattice rules of a source file are vectorised, and why the others are not.
cli::Command command();

}  // namespace rules
