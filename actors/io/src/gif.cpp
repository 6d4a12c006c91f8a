#include <orrery/io/image.hpp>

#include <fmt/format.h>
#include <gif_lib.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <vector>

#include "rows.hpp"

namespace orrery::io {

class GifWriter::Encoder {
 public:
  Encoder(const std::filesystem::path& path, int width, int height,
          std::chrono::milliseconds frame_time)
      : file_(path),
        width_(width),
        height_(height),
        centiseconds_(static_cast<int>(frame_time.count() / 10)) {
    if (std::min(width, height) < 1 || std::max(width, height) > 0xffff) {
      throw std::invalid_argument(fmt::format("{}: a GIF's sides are 1 to 65,535 pixels, not {}x{}",
                                              path.string(), width, height));
    }
    gif_ = EGifOpen(&encoded_, collect, nullptr);
    if (gif_ == nullptr) throw std::bad_alloc();
  }
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() { close(); }

  void write_header(const Palette& palette) {
    std::array<GifColorType, 256> colours{};
    std::ranges::transform(palette, colours.begin(), [](Rgb colour) {
      return GifColorType{colour.red, colour.green, colour.blue};
    });
    const ColorMapObject map{.ColorCount = 256, .BitsPerPixel = 8, .Colors = colours.data()};
    EGifSetGifVersion(gif_, true);
    check(EGifPutScreenDesc(gif_, width_, height_, 8, 0, &map));

    constexpr std::string_view looping = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_, APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_, looping.size(), looping.data()));
    check(EGifPutExtensionBlock(gif_, for_ever.size(), for_ever.data()));
    check(EGifPutExtensionTrailer(gif_));
  }

  void write_rows(std::span<const std::uint8_t> levels) {
    for_each_row(file_, levels, width_, [this](std::span<const std::uint8_t> row) {
      if (rows_++ % height_ == 0) start_frame();
      row_.assign(row.begin(), row.end());
      check(EGifPutLine(gif_, row_.data(), width_));
    });
    flush();
  }

  void commit() {
    if (rows_ == 0 || rows_ % height_ != 0) {
      throw std::logic_error(fmt::format("{}: {} rows do not make whole frames of {}",
                                         file_.path().string(), rows_, height_));
    }
    close();
    flush();
    file_.commit();
  }

 private:
  void start_frame() {
    const GraphicsControlBlock control{.DisposalMode = DISPOSE_DO_NOT,
                                       .DelayTime = centiseconds_,
                                       .TransparentColor = NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> extension{};
    EGifGCBToExtension(&control, extension.data());
    check(EGifPutExtension(gif_, GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
    check(EGifPutImageDesc(gif_, 0, 0, width_, height_, false, nullptr));
  }

  void check(int status) const {
    if (status == GIF_OK) return;
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", file_.path().string(), GifErrorString(gif_->Error)));
  }

  void close() {
    if (gif_ != nullptr) EGifCloseFile(gif_, nullptr);
    gif_ = nullptr;
  }

  void flush() {
    file_.write(std::as_bytes(std::span(encoded_)));
    encoded_.clear();
  }

  // giflib writes while it closes, in the destructor too, where a full disk must not throw.
  static int collect(GifFileType* gif, const GifByteType* data, int size) {
    auto& encoded = *static_cast<std::vector<GifByteType>*>(gif->UserData);
    encoded.insert(encoded.end(), data, data + size);
    return size;
  }

  OutputFile file_;
  int width_;
  int height_;
  int centiseconds_;
  std::int64_t rows_ = 0;
  std::vector<GifPixelType> row_;  // giflib changes the row that it is given.
  std::vector<GifByteType> encoded_;
  GifFileType* gif_ = nullptr;
};

GifWriter::GifWriter(const std::filesystem::path& path, int width, int height,
                     const Palette& palette, std::chrono::milliseconds frame_time)
    : encoder_(std::make_unique<Encoder>(path, width, height, frame_time)) {
  encoder_->write_header(palette);
}

GifWriter::~GifWriter() = default;

void GifWriter::write_rows(std::span<const std::uint8_t> levels) { encoder_->write_rows(levels); }

void GifWriter::commit() { encoder_->commit(); }

}  // namespace orrery::io
