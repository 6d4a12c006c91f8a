#pragma once

#include "cli/command.hpp"

namespace md {

cli::Command command();

}  // namespace md
