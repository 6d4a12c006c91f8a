#pragma once

#include <orrery/io/input_error.hpp>

#include <cstddef>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace orrery::io {

/// A file or a pipe to read from, which is unpacked if it is gzipped. Every failure is an
/// `InputError` that names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(InputFile&&) noexcept;
  ~InputFile();

  const std::string& name() const;
  /// It can seek, unless the file is a pipe. To seek back in a gzipped file unpacks it again.
  std::istream& stream();

  void read(void* data, std::size_t size);
  /// The next `most` bytes, or all that are left if those are fewer.
  std::string read_up_to(std::size_t most);

  /// How many bytes have yet to be read. A pipe or a gzipped file cannot tell.
  std::optional<std::size_t> remaining();
  /// Refuses a file that has been cut short, before anything is overwritten with its start.
  void expect(std::size_t size);

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  class Source;
  std::unique_ptr<Source> source_;
};

}  // namespace orrery::io
