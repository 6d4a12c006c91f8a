#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace mpiexec {

/// If the command is `orrery mpiexec`, removes the words after its PROGRAM and returns them. They
/// are that program's, however much they look like our options.
std::vector<std::string> take_program_arguments(int& argc, char** argv);

/// `orrery mpiexec`: runs an MPI program over Orrery's libfabric provider.
cli::Command command(std::vector<std::string> program_arguments);

}  // namespace mpiexec
