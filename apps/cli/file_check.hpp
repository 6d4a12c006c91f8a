#pragma once

#include <filesystem>
#include <vector>

#include "cli/command.hpp"

namespace cli {

/// A file or a directory that the command line names.
struct NamedFile {
  Option option;
  std::filesystem::path path;
};

/// Throws an `InputError` if an output is, by any name, an input, another output or a part of a
/// checkpoint. Devices and pipes do not count.
void check_files(const std::vector<NamedFile>& files);

}  // namespace cli
