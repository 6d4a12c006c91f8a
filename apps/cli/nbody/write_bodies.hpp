#pragma once

#include <filesystem>
#include <span>

#include <orrery/gravity/body.hpp>

#include "cli/nbody/units.hpp"

namespace nbody {

/// Writes the bodies exactly, in the format of the file's extension: `.npy` (a row of seven a
/// body), ParaView's `.vtp`, and otherwise CSV, whose header states any `units`.
void write_bodies(const std::filesystem::path& path, std::span<const orrery::gravity::Body> bodies,
                  const Units& units = {});

}  // namespace nbody
