#pragma once

#include <optional>

#include "mpi/library.hpp"

namespace orrery::net::mpi {

/// What the environment says of how this process was started, before any MPI is loaded.
struct Launch {
  bool may_have_peers() const { return ranks != 1; }

  int rank = 0;
  std::optional<int> ranks = 1;      ///< Some launchers tell only the MPI.
  Family family = Family::open_mpi;  ///< The MPIs that can talk to the launcher.
};

Launch read_launch();

/// Waits for every rank, and tells a launcher that speaks PMI-1 that this one has finished, as
/// `MPI_Finalize` would. False, having done nothing, if there is no connection to one.
bool take_leave_of_launcher();

/// Makes the launcher of a failed job exit now. It would otherwise wait for its daemon on a host
/// that is cut off, for as long as TCP keeps trying. The process must exit next.
void abort_launcher();

}  // namespace orrery::net::mpi
