#pragma once

#include <memory>
#include <optional>

#include "mpi/communicator.hpp"

namespace orrery::net::mpi {

/// MPIs that share a binary interface.
enum class Family { open_mpi, mpich };

/// One MPI. No program links to it: it is loaded when a job needs it, so that other runs do not pay
/// for it, and so that one binary serves the launchers of both families.
class Library {
 public:
  virtual ~Library() = default;

  virtual const char* name() const = 0;
  /// The file that the build has found.
  virtual const char* path() const = 0;
  /// Loads and initialises it. Throws `std::runtime_error`.
  virtual void start() = 0;
  /// The process must exit next.
  virtual void finish() = 0;
  /// A private copy of the program's communicator that has this Fortran handle, or of the world.
  virtual std::unique_ptr<Communicator> duplicate(std::optional<int> handle) = 0;
};

/// net/mpi/binding.cpp is compiled once for each family that is installed.
Library& open_mpi_binding();
Library& mpich_binding();

/// The remedy, where a job needs another MPI than the build has.
inline constexpr const char* how_to_build =
    "configure Orrery with -DORRERY_MPI_PREFIX=DIR, where DIR holds that MPI's bin, lib and "
    "include, and build it and the program again";

// These throw `std::invalid_argument` if the build has none that fits.

/// The library of this family, or else the other one.
Library& library_for(Family preferred);
/// The one that the program itself is linked to.
Library& linked_library();

}  // namespace orrery::net::mpi
