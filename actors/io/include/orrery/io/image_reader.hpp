#pragma once

#include <filesystem>
#include <memory>
#include <span>

namespace orrery::io {

/// Reads a PNG, a PGM, a PPM or the first frame of a GIF, row by row from the top, as shades of
/// grey. Only an interlaced picture is held whole. Every failure is an `InputError` that
/// names the file.
class ImageReader {
 public:
  explicit ImageReader(const std::filesystem::path& path);
  ~ImageReader();

  int width() const;
  int height() const;

  /// Gives the next pixels, from 0 for black to 1 for white. A colour is the mean of its three
  /// channels, which keeps noise lowest, and transparency is ignored.
  void read(std::span<double> greys);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace orrery::io
