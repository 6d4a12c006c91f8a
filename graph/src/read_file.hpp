#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>

namespace orrery::graph {

/// All the bytes of a file or a pipe. Throws an `Error` that names the file and the cause.
template <class Error>
std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::ostringstream bytes;
  if (file.peek() != std::ifstream::traits_type::eof()) bytes << file.rdbuf();
  if (!file) {
    throw Error("cannot read " + path.string() + ": " + std::generic_category().message(errno));
  }
  return std::move(bytes).str();
}

}  // namespace orrery::graph
