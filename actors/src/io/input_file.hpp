#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string_view>
#include <system_error>

namespace orrery::io {

/// A binary file, whose every failure names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path)
      : name_(path.string()), stream_(path, std::ios::binary) {
    stream_.peek();  // A folder opens, but cannot be read.
    if (stream_.fail()) throw std::system_error(errno, std::generic_category(), name_);
  }

  std::istream& stream() { return stream_; }

  void read(void* data, std::size_t size) {
    stream_.read(static_cast<char*>(data), static_cast<std::streamsize>(size));
    if (!stream_) refuse("the file ends too soon");
  }

  /// How many bytes have yet to be read. A pipe cannot tell.
  std::optional<std::size_t> remaining() {
    if (!stream_.good()) return 0;
    const std::streampos here = stream_.tellg();
    if (here < 0) return std::nullopt;
    const std::streampos end = stream_.seekg(0, std::ios::end).tellg();
    stream_.seekg(here);
    return end - here;
  }

  /// Refuses a file that has been cut short, before anything is overwritten with its start.
  void expect(std::size_t size) {
    if (remaining().value_or(size) < size) refuse("the file ends too soon");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::runtime_error(fmt::format("{}: {}", name_, cause));
  }

 private:
  std::string name_;
  std::ifstream stream_;
};

}  // namespace orrery::io
