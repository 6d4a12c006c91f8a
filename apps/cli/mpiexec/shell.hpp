#pragma once

#include <string>
#include <vector>

namespace mpiexec {

/// A line from which a shell gets exactly these words.
std::string for_shell(const std::vector<std::string>& words);

/// The standard output of a program, whatever its exit status.
std::string output_of(const std::vector<std::string>& command);

}  // namespace mpiexec
