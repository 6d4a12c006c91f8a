#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <orrery/gravity/body.hpp>

#include "cli/nbody/units.hpp"

namespace nbody {

/// What the user has said about the file.
struct Reading {
  std::string columns;  ///< Their names, between commas.
  std::string where;    ///< `COLUMN=VALUE`, to take only some rows.
  std::optional<bool> has_header;
  bool softened = false;  ///< Whether two bodies may be at one place.
};

struct BodyFile {
  std::vector<orrery::gravity::Body> bodies;
  std::string columns;  ///< Those taken, as `--columns` would name them.
  Units units;
  std::string stray_unit;                            ///< One that the text above the rows names.
  std::optional<orrery::io::SnapshotLabels> labels;  ///< Of an HDF5 snapshot.
};

/// Reads a table, a `.npy`, a `.vtp` or an HDF5 snapshot. Throws an `InputError` that names file,
/// line and cause.
BodyFile read_bodies(const std::filesystem::path& path, const Reading& reading = {});

}  // namespace nbody
