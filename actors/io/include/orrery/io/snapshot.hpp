#pragma once

// The HDF5 snapshots of GADGET, SWIFT and their kin: a group `Header`, and a group `PartTypeN` for
// each type of particle.

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include <orrery/io/input_file.hpp>

namespace orrery::io {

struct CgsUnits {
  double length = 1;
  double mass = 1;
  double speed = 1;
};

/// All of a snapshot that stays as its particles move, and its time.
struct SnapshotLabels {
  /// By type. The particles are in that order. Without any, all are of type 1.
  std::vector<std::uint64_t> counts;
  std::vector<std::uint64_t> ids;  ///< Without any, they count from 1.
  double time = 0;
  double box_size = 0;
  std::optional<CgsUnits> units;
  std::optional<double> gravity;  ///< G, as stated or as it follows from the units.
  bool is_comoving = false;       ///< Never written.
};

struct Snapshot {
  SnapshotLabels labels;
  std::vector<double> masses;
  std::vector<std::array<double, 3>> positions;
  std::vector<std::array<double, 3>> velocities;
};

/// Whether a file that has not been read yet starts like HDF5. It takes nothing from it.
bool is_hdf5(InputFile& file);

/// Reads at most 10⁹ particles. A snapshot in several files, such as `snap.0.hdf5` and
/// `snap.1.hdf5`, is read whole by the name of any. Every failure is an `InputError`.
Snapshot read_snapshot(InputFile file);

/// In doubles, through an `OutputFile`.
void write_snapshot(const std::filesystem::path& path, const Snapshot& snapshot);

}  // namespace orrery::io
