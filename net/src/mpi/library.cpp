#include "mpi/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace orrery::net::mpi {
namespace {

Library* binding_of([[maybe_unused]] Family family) {
#ifdef ORRERY_BINDS_openmpi
  if (family == Family::open_mpi) return &open_mpi_binding();
#endif
#ifdef ORRERY_BINDS_mpich
  if (family == Family::mpich) return &mpich_binding();
#endif
  return nullptr;
}

}  // namespace

Library& library_for(Family preferred) {
  for (const Family family : {preferred, Family::open_mpi, Family::mpich}) {
    if (Library* const library = binding_of(family)) return *library;
  }
  throw std::invalid_argument(fmt::format(
      "this program was started as an MPI job, but Orrery was built without MPI; run it on one "
      "host with --nodes N and no launcher, or to use the launcher's MPI, {}",
      how_to_build));
}

Library& linked_library() {
  const bool is_open_mpi = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr;
  if (Library* const library = binding_of(is_open_mpi ? Family::open_mpi : Family::mpich)) {
    return *library;
  }
  throw std::invalid_argument(
      fmt::format("this program uses {}, but Orrery was built without it; {}",
                  is_open_mpi ? "Open MPI" : "MPICH", how_to_build));
}

}  // namespace orrery::net::mpi
