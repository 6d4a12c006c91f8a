#pragma once

#include "cli/command.hpp"

namespace life {

cli::Command command();

}  // namespace life
