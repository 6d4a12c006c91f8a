#pragma once

#include "mpi/library.hpp"

namespace orrery::net::mpi {

/// What the environment says of how this process was started, before any MPI is loaded.
struct Launch {
  int rank = 0;
  int ranks = 1;
  Family family = Family::open_mpi;  ///< The MPIs that can talk to the launcher.
};

Launch read_launch();

}  // namespace orrery::net::mpi
