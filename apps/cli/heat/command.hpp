#pragma once

#include "cli/command.hpp"

namespace heat {

cli::Command command();

}  // namespace heat
