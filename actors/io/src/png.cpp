#include <orrery/io/image.hpp>

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "png_guard.hpp"
#include "rows.hpp"

namespace orrery::io {

class PngWriter::Encoder {
 public:
  Encoder(const std::filesystem::path& path, int width, int height)
      : file_(path),
        width_(width),
        height_(height),
        png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, &guard_, PngGuard::on_error, nullptr)),
        info_(png_create_info_struct(png_)) {}
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() { png_destroy_write_struct(&png_, &info_); }

  void write_header(const Palette* palette) {
    if (info_ == nullptr) throw std::bad_alloc();
    guard_.run(png_, [&] {
      png_set_write_fn(png_, &file_, write, [](png_structp) {});
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_IHDR(png_, info_, width_, height_, 8,
                   palette != nullptr ? PNG_COLOR_TYPE_PALETTE : PNG_COLOR_TYPE_GRAY,
                   PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
      if (palette != nullptr) {
        std::array<png_color, 256> colours{};
        std::ranges::transform(*palette, colours.begin(), [](Rgb colour) {
          return png_color{colour.red, colour.green, colour.blue};
        });
        png_set_PLTE(png_, info_, colours.data(), colours.size());
      }
      png_write_info(png_, info_);
    });
  }

  void write_rows(std::span<const std::uint8_t> levels) {
    for_each_row(file_, levels, width_, [this](std::span<const std::uint8_t> row) {
      if (++rows_ > height_) wrong_height();
      guard_.run(png_, [&] { png_write_row(png_, row.data()); });
    });
  }

  void commit() {
    if (rows_ != height_) wrong_height();
    guard_.run(png_, [&] { png_write_end(png_, nullptr); });
    file_.commit();
  }

 private:
  [[noreturn]] void wrong_height() const {
    throw std::logic_error(
        fmt::format("{}: {} rows for a height of {}", file_.path().string(), rows_, height_));
  }

  static void write(png_structp png, png_bytep data, std::size_t size) {
    PngGuard::call_back(png, [&] {
      static_cast<OutputFile*>(png_get_io_ptr(png))->write(std::as_bytes(std::span(data, size)));
    });
  }

  OutputFile file_;
  int width_;
  int height_;
  int rows_ = 0;
  PngGuard guard_{[this](std::string_view cause) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", file_.path().string(), cause));
  }};
  png_structp png_;
  png_infop info_;
};

PngWriter::PngWriter(const std::filesystem::path& path, int width, int height)
    : encoder_(std::make_unique<Encoder>(path, width, height)) {
  encoder_->write_header(nullptr);
}

PngWriter::PngWriter(const std::filesystem::path& path, int width, int height,
                     const Palette& palette)
    : encoder_(std::make_unique<Encoder>(path, width, height)) {
  encoder_->write_header(&palette);
}

PngWriter::~PngWriter() = default;

void PngWriter::write_rows(std::span<const std::uint8_t> levels) { encoder_->write_rows(levels); }

void PngWriter::commit() { encoder_->commit(); }

}  // namespace orrery::io
