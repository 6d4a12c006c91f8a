#pragma once

#include <filesystem>

namespace orrery::io {

/// Keeps a file that is about to be replaced, so that it can be put back. It has no name meanwhile,
/// and so leaves nothing behind however the process ends.
///
/// The file must be replaced as an `OutputFile` does it, and not rewritten in place. An empty path,
/// a device and a pipe are left to themselves. Every failure is a `std::system_error`.
class RestorePoint {
 public:
  /// Throws if there would be no room to put the file back.
  explicit RestorePoint(std::filesystem::path path);
  RestorePoint(const RestorePoint&) = delete;
  RestorePoint& operator=(const RestorePoint&) = delete;
  ~RestorePoint();

  bool had_file() const { return earlier_ >= 0; }

  /// Brings back the file's content and times or, if there was no file, removes the new one.
  void restore() const;

 private:
  std::filesystem::path path_;
  int earlier_ = -1;
};

}  // namespace orrery::io
