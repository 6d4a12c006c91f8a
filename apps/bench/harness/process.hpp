#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bench {

/// A program and its arguments. No shell reads them.
using Command = std::vector<std::string>;

/// Runs `command` and returns its standard output. Throws unless it exits with status 0.
std::string output_of(const Command& command);

/// Runs `command`, which prints numbers separated by white space, and returns them.
std::vector<double> numbers_from(const Command& command);

/// The path of a file in the running benchmark's folder.
std::filesystem::path beside_this_program(const std::string& name);

/// The two MPIs that Debian ships.
enum class Mpi { open_mpi, mpich };

/// The command that runs `program`, from the benchmark's folder, on this host's shared memory.
Command under_mpi(Mpi mpi, int ranks, const std::string& program, const Command& arguments);

}  // namespace bench
