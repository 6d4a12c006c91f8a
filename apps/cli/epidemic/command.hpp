#pragma once

#include "cli/command.hpp"

namespace epidemic {

/// `orrery epidemic`.
cli::Command command();

}  // namespace epidemic
