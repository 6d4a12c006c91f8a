#pragma once

#include <orrery/lattice/geometry.hpp>

#include <cstdint>
#include <optional>

namespace orrery {

/// When a tile may begin a generation. All three give the same bits.
enum class Sync {
  global,  ///< Once every tile has finished the one before.
  local,   ///< Once it has heard from all its neighbours.
  async,   ///< For each neighbour, once it has heard from the others. For stencils, as `local`.
};

/// How a lattice is run. Only `seed` and `read_latest` change its results.
struct LatticeOptions {
  Sync sync = Sync::local;
  /// The cells of one actor. By default each node has one tile, or eight with `balance`.
  std::optional<Extent> tile;
  /// How many steps a stencil takes on one exchange of halos, up to 64. 0 leaves it to the library.
  int steps_per_halo = 0;
  std::uint64_t seed = 1;
  /// Has message passing use the newest message from each neighbour, whatever its generation.
  /// Results then depend on the tiles and on timing.
  bool read_latest = false;
  /// Moves tiles between the nodes as it steps, so that each takes the same time.
  bool balance = false;
  /// Lets a rule turn a field into NaN. Otherwise `step` throws where one has become so.
  bool allow_nan = false;
};

/// What a lattice has done since it was made.
struct LatticeCounts {
  std::uint64_t generation = 0;
  std::uint64_t proxel_messages = 0;  ///< From one proxel to another, within a tile or not.
  std::uint64_t tile_messages = 0;    ///< Halos of cells, and bundles of proxels' messages.
};

/// When `Lattice::converge` stops.
struct ConvergenceTest {
  double tolerance = 0;  ///< The most by which a step may still change any field of any cell.
  std::uint64_t max_steps = 1'000'000;
  std::uint64_t check_every = 64;
};

struct Convergence {
  bool converged = false;
  std::uint64_t steps = 0;
  double change = 0;  ///< In the last step. Infinite if a field is not finite, which ends the run.
};

}  // namespace orrery
