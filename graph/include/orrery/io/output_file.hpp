#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace orrery::io {

/// A file that is never seen half-written. Bytes go to a draft beside it, which takes the file's
/// name at `commit` and is removed if the object is destroyed first. A device or a pipe is written
/// directly. Every failure is a `std::system_error` that names the file.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Puts the content on disk and gives it its name. Nothing may be written afterwards.
  void commit();

 private:
  void open_draft();
  void write_out(std::span<const std::byte> bytes);
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // `path_` with its symbolic links followed.
  std::filesystem::path draft_;
  int descriptor_ = -1;
  int error_ = 0;  // Of an earlier write, after which the content cannot be whole.
  std::vector<std::byte> buffer_;
};

/// The file that writing `path` would replace or create: absolute, and with symbolic links
/// followed.
std::filesystem::path target_of(const std::filesystem::path& path);

/// Whether two paths lead to one regular file, or will once it is written. Hard links count.
bool same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// Throws what writing `path` would throw, and changes nothing. Call it before a long run.
void check_writable(const std::filesystem::path& path);

/// Writes a whole file through an `OutputFile`.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace orrery::io
