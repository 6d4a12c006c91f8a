#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace test {

/// Ends the process with the status that CTest reports as a skip. In CI it is a failure.
[[noreturn]] void skip(std::string_view reason);

/// A file of other people's data, which is kept beside the checkout. Skips where it is absent, in
/// CI too.
std::filesystem::path shared_data(const std::string& name);

std::filesystem::path in_source_tree(const std::string& name);
std::filesystem::path in_build_tree(const std::string& name);

std::string read_file(const std::filesystem::path& path);

/// A new folder that is removed, with all that is in it, at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  /// Creates a file in the folder and returns its path.
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace test
