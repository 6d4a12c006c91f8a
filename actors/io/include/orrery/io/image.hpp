#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace orrery::io {

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  bool operator==(const Rgb&) const = default;
};

/// The colour of each of the 256 levels that a pixel may have.
using Palette = std::array<Rgb, 256>;

/// The palette that runs evenly through `stops`, of which there are at least two.
Palette gradient(std::span<const Rgb> stops);

/// From dark blue through teal to pale yellow.
inline Palette default_palette() {
  return gradient(std::array{Rgb{10, 20, 60}, Rgb{40, 170, 160}, Rgb{255, 250, 200}});
}

/// Writes a PNG row by row from the top, one byte a pixel, through an `OutputFile`.
class PngWriter {
 public:
  /// An 8-bit grey picture.
  PngWriter(const std::filesystem::path& path, int width, int height);
  PngWriter(const std::filesystem::path& path, int width, int height, const Palette& palette);
  ~PngWriter();

  /// Appends one or more whole rows.
  void write_rows(std::span<const std::uint8_t> levels);
  /// Throws unless every row has been written.
  void commit();

 private:
  class Encoder;
  std::unique_ptr<Encoder> encoder_;
};

/// Writes an endlessly repeating GIF row by row, one byte a pixel, through an `OutputFile`. Each
/// `height` rows make a frame.
class GifWriter {
 public:
  GifWriter(const std::filesystem::path& path, int width, int height, const Palette& palette,
            std::chrono::milliseconds frame_time = std::chrono::milliseconds(40));
  ~GifWriter();

  /// Appends one or more whole rows.
  void write_rows(std::span<const std::uint8_t> levels);
  /// Throws unless there is a frame, and the last one is whole.
  void commit();

 private:
  class Encoder;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace orrery::io
