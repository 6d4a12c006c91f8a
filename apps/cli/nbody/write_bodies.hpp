#pragma once

#include <filesystem>
#include <span>

#include <orrery/gravity/body.hpp>

#include "cli/nbody/units.hpp"

namespace nbody {

/// Writes the bodies exactly, in the format of the file's extension: `.npy` (a row of seven a
/// body), ParaView's `.vtp`, an `.hdf5` or `.h5` snapshot with `labels`, and otherwise CSV, whose
/// header states any `units`. The first two state the labels' G unless it is 1, and CSV has a
/// column for the units' constant unless it goes without saying.
void write_bodies(const std::filesystem::path& path, std::span<const orrery::gravity::Body> bodies,
                  const Units& units = {}, const orrery::io::SnapshotLabels& labels = {},
                  double elapsed = 0);

/// A `.npy` with a row for each body: its acceleration, and the potential there.
void write_forces(const std::filesystem::path& path,
                  std::span<const orrery::gravity::Field> fields);

}  // namespace nbody
