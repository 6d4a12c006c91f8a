#pragma once

#include <filesystem>
#include <span>

#include "cli/nbody/body.hpp"

namespace nbody {

/// Writes the bodies exactly, in the format of the file's extension: `.npy` (a row of seven a
/// body), ParaView's `.vtp`, and otherwise CSV.
void write_bodies(const std::filesystem::path& path, std::span<const Body> bodies);

}  // namespace nbody
