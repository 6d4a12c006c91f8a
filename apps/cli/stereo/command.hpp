#pragma once

#include "cli/command.hpp"

namespace stereo {

cli::Command command();

}  // namespace stereo
