#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace mpiexec {

enum class Family { mpich, open_mpi };

std::string name_of(Family family);

/// An MPI that can use a libfabric provider.
struct Installation {
  Family family = Family::mpich;
  std::filesystem::path launcher;
  /// Its library, if the program would otherwise load another of the same binary interface.
  std::optional<std::filesystem::path> substitute;
  bool has_message_windows = false;  ///< Open MPI's `pt2pt`, which version 5 has dropped.
  bool has_ucx_windows = false;
};

/// `program` as a path. A bare name is looked for in the PATH, and then in the current folder.
std::string locate(const std::string& program);

/// The MPI under `prefix`; without one, that which the located `program` is linked to, or else that
/// of the first `mpiexec` in the PATH. Throws an `InputError` that says why there is none, or why
/// it will not do.
Installation find_installation(const std::string& program,
                               const std::optional<std::filesystem::path>& prefix);

}  // namespace mpiexec
