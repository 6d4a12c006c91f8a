#pragma once

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

namespace orrery::graph {

/// All the bytes of a file or a pipe, or else enough of them for `is_hopeless` to hold. Throws an
/// `Error` that names the file and the cause.
template <class Error>
std::string read_file(const std::filesystem::path& path, bool (*is_hopeless)(std::string_view)) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (file.read(chunk.data(), chunk.size()) || file.gcount() > 0) {
    bytes.append(chunk.data(), file.gcount());
    if (is_hopeless(bytes)) return bytes;
  }
  if (!file.eof()) {
    throw Error("cannot read " + path.string() + ": " + std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace orrery::graph
