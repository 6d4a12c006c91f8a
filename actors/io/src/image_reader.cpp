#include <orrery/io/image_reader.hpp>

#include <fmt/format.h>
#include <gif_lib.h>

#include <cctype>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include <orrery/io/input_file.hpp>

#include "png_guard.hpp"

namespace orrery::io {
namespace {

constexpr int longest_side = 1 << 24;
constexpr std::size_t most_pixels_held = std::size_t{1} << 30U;

/// Its pages cost nothing until they are written, which a file that only claims a size never does.
std::unique_ptr<std::uint8_t[]> room_for(std::size_t bytes) {
  return std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
}

/// Gives rows of samples: one a pixel, or red, green and blue.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual void read_header() = 0;
  virtual void read_row(std::span<int> samples) = 0;

  int width = 0;
  int height = 0;
  int channels = 1;
  int white = 255;

 protected:
  std::size_t pixel_count() const { return std::size_t{1} * width * height; }

  /// Comes before anything is allocated on the header's word. The format packs at most
  /// `bits_a_byte` bits into a byte of the file.
  void check_size(InputFile& file, int bits_a_pixel, int bits_a_byte, bool interlaced) const {
    if (std::min(width, height) < 1 || std::max(width, height) > longest_side) {
      file.refuse(fmt::format("a picture cannot be {}x{}: a side has from 1 to {} pixels", width,
                              height, longest_side));
    }
    if (interlaced && pixel_count() > most_pixels_held) {
      file.refuse(fmt::format("an interlaced picture has at most {} pixels, and this one is {}x{}",
                              most_pixels_held, width, height));
    }
    file.expect(pixel_count() * bits_a_pixel / bits_a_byte);
  }

  std::size_t row_bytes() const { return std::size_t{white > 255 ? 2U : 1U} * width * channels; }

  /// PNG and Netpbm both put the high byte first.
  void widen(const std::uint8_t* bytes, std::span<int> samples) const {
    for (int& sample : samples) {
      sample = *bytes++;
      if (white > 255) sample = (sample * 256) + *bytes++;
    }
  }
};

class NetpbmDecoder final : public Decoder {
 public:
  explicit NetpbmDecoder(InputFile& file) : file_(file) {}

  void read_header() override {
    file_.stream().ignore();
    const int kind = file_.stream().get();
    if (kind != '2' && kind != '3' && kind != '5' && kind != '6') {
      file_.refuse("of the Netpbm formats only PGM and PPM can be read (P2, P3, P5 and P6)");
    }
    plain_ = kind < '5';
    channels = kind == '3' || kind == '6' ? 3 : 1;
    width = number("the width");
    height = number("the height");
    white = number("the greatest grey level");
    if (white < 1 || white > 65535) file_.refuse("the greatest grey level is from 1 to 65535");
    // Exactly one character ends the header: the first pixel may look like white space.
    if (file_.stream().peek() == '#') skip_comment();
    const int last = file_.stream().get();
    check_size(file_, 8 * channels, 8, false);
    if (plain_) return;
    const std::size_t size = row_bytes() * height;
    file_.expect(size);
    if (last == '\r' && file_.stream().peek() == '\n') skip_line_feed(size);
  }

  void read_row(std::span<int> samples) override {
    if (plain_) {
      const std::string what = fmt::format("a pixel of row {}", ++rows_read_);
      for (int& sample : samples) sample = number(what);
      if (rows_read_ == height && std::isdigit(next_word()) != 0) {
        file_.refuse(fmt::format("there are more pixels than the header's {}x{}", width, height));
      }
    } else if (!held_.empty()) {
      widen(reinterpret_cast<const std::uint8_t*>(&held_[rows_read_++ * row_bytes()]), samples);
    } else {
      bytes_.resize(row_bytes());
      file_.read(bytes_.data(), bytes_.size());
      widen(bytes_.data(), samples);
    }
    for (const int sample : samples) {
      if (sample > white) file_.refuse(fmt::format("a level of {} is above {}", sample, white));
    }
  }

 private:
  void skip_comment() {
    std::istream& in = file_.stream();
    while (in.peek() != '\n' && in.peek() != '\r' && in) in.ignore();
  }

  /// After a carriage return, only the file's size tells a line feed from a pixel of 10.
  void skip_line_feed(std::size_t size) {
    if (!file_.remaining()) held_ = file_.read_up_to(size + 2);
    const std::size_t left = held_.empty() ? *file_.remaining() : held_.size();
    if (left < size) file_.refuse("the file ends too soon");
    if (left == size + 1 && held_.empty()) file_.stream().ignore();
    if (left == size + 1) held_.erase(0, 1);
    if (left > size + 1) file_.refuse("it has been saved as text, which has changed its pixels");
  }

  /// Passes over blanks and comments, and gives the character after them.
  int next_word() {
    while ((file_.stream() >> std::ws).peek() == '#') skip_comment();
    return file_.stream().peek();
  }

  int number(std::string_view what) {
    if (next_word() == EOF) file_.refuse(fmt::format("the file ends too soon, before {}", what));
    std::istream& in = file_.stream();
    int value = 0;
    const bool found = in >> value && value >= 0;
    const bool whole = in.eof() || std::isspace(in.peek()) != 0 || in.peek() == '#';
    if (!found || !whole) {
      file_.refuse(fmt::format("expected {}, as a whole number", what));
    }
    return value;
  }

  InputFile& file_;
  bool plain_ = false;
  int rows_read_ = 0;
  std::vector<std::uint8_t> bytes_;
  std::string held_;  ///< All the pixels, if they had to be counted.
};

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(InputFile& file)
      : file_(file),
        guard_(std::bind_front(&InputFile::refuse, &file)),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, &guard_, PngGuard::on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  void read_header() override {
    if (info_ == nullptr) throw std::bad_alloc();
    guard_.run(png_, [&] {
      png_set_read_fn(png_, &file_, read_bytes);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Texts and profiles are passed over, where libpng would unpack and keep them.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    width = static_cast<int>(png_get_image_width(png_, info_));
    height = static_cast<int>(png_get_image_height(png_, info_));
    const bool interlaced = png_set_interlace_handling(png_) > 1;
    constexpr int deflates_best_ratio = 1032;
    check_size(file_, png_get_channels(png_, info_) * png_get_bit_depth(png_, info_),
               8 * deflates_best_ratio, interlaced);
    guard_.run(png_, [&] {
      png_set_expand(png_);
      png_set_strip_alpha(png_);
      png_read_update_info(png_, info_);
    });
    channels = png_get_channels(png_, info_);
    white = png_get_bit_depth(png_, info_) == 16 ? 65535 : 255;
    bytes_ = room_for(row_bytes() * (interlaced ? height : 1));
    if (!interlaced) return;
    for (int y = 0; y < height; ++y) rows_.push_back(&bytes_[y * row_bytes()]);
    guard_.run(png_, [&] { png_read_image(png_, rows_.data()); });
  }

  void read_row(std::span<int> samples) override {
    if (rows_.empty()) guard_.run(png_, [&] { png_read_row(png_, bytes_.get(), nullptr); });
    widen(rows_.empty() ? bytes_.get() : rows_[next_row_++], samples);
  }

 private:
  static void read_bytes(png_structp png, png_bytep data, std::size_t size) {
    PngGuard::call_back(png,
                        [&] { static_cast<InputFile*>(png_get_io_ptr(png))->read(data, size); });
  }

  InputFile& file_;
  PngGuard guard_;
  png_structp png_;
  png_infop info_;
  std::unique_ptr<std::uint8_t[]> bytes_;
  std::vector<png_bytep> rows_;  ///< All of them, if the picture is interlaced.
  std::size_t next_row_ = 0;
};

class GifDecoder final : public Decoder {
 public:
  explicit GifDecoder(InputFile& file) : file_(file) {}
  ~GifDecoder() override { DGifCloseFile(gif_, nullptr); }

  void read_header() override {
    int error = 0;
    gif_ = DGifOpen(this, read_bytes, &error);
    if (gif_ == nullptr) fail(error);
    skip_to_frame();
    check(DGifGetImageDesc(gif_));
    width = gif_->Image.Width;
    height = gif_->Image.Height;
    channels = 3;
    constexpr int longest_lzw_string = 4096;
    check_size(file_, 8, 8 * longest_lzw_string, gif_->Image.Interlace);
    colours_ = gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (colours_ == nullptr) file_.refuse("the GIF has no colours");
    pixels_ = room_for(row_bytes() / 3 * (gif_->Image.Interlace ? height : 1));
    if (!gif_->Image.Interlace) return;
    for (const auto& [first, stride] : {std::pair(0, 8), {4, 8}, {2, 4}, {1, 2}}) {
      for (int y = first; y < height; y += stride) {
        check(DGifGetLine(gif_, pixels_.get() + (std::size_t{1} * y * width), width));
      }
    }
  }

  void read_row(std::span<int> samples) override {
    if (!gif_->Image.Interlace) {
      check(DGifGetLine(gif_, pixels_.get(), width));
      next_pixel_ = 0;
    }
    for (std::size_t at = 0; at < samples.size(); at += 3) {
      const int pixel = pixels_[next_pixel_++];
      if (pixel >= colours_->ColorCount) file_.refuse("a pixel's colour is not in the palette");
      samples[at] = colours_->Colors[pixel].Red;
      samples[at + 1] = colours_->Colors[pixel].Green;
      samples[at + 2] = colours_->Colors[pixel].Blue;
    }
  }

 private:
  /// No exception may cross giflib's C frames. It fails when it gets nothing.
  static int read_bytes(GifFileType* gif, GifByteType* data, int size) {
    GifDecoder& self = *static_cast<GifDecoder*>(gif->UserData);
    try {
      self.file_.read(data, size);
      return size;
    } catch (...) {
      self.read_failure_ = std::current_exception();
      return 0;
    }
  }

  /// giflib does not give a cause for every failure.
  [[noreturn]] void fail(int error) const {
    if (read_failure_) std::rethrow_exception(read_failure_);
    const char* const cause = GifErrorString(error);
    file_.refuse(cause != nullptr ? cause : "the GIF is damaged");
  }

  void check(int result) const {
    if (result == GIF_ERROR) fail(gif_->Error);
  }

  void skip_to_frame() {
    for (;;) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_, &record));
      if (record == IMAGE_DESC_RECORD_TYPE) return;
      if (record != EXTENSION_RECORD_TYPE) file_.refuse("the GIF has no frame");
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_, &code, &block));
      while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
    }
  }

  InputFile& file_;
  GifFileType* gif_ = nullptr;
  const ColorMapObject* colours_ = nullptr;
  std::exception_ptr read_failure_;
  std::unique_ptr<GifPixelType[]> pixels_;
  std::size_t next_pixel_ = 0;
};

std::unique_ptr<Decoder> decoder_for(InputFile& file) {
  switch (file.stream().peek()) {
    case 'P':
      return std::make_unique<NetpbmDecoder>(file);
    case 0x89:
      return std::make_unique<PngDecoder>(file);
    case 'G':
      return std::make_unique<GifDecoder>(file);
    default:
      file.refuse("this is not a PNG, PGM, PPM or GIF picture");
  }
}

}  // namespace

struct ImageReader::State {
  explicit State(const std::filesystem::path& path) : file(path), decoder(decoder_for(file)) {}

  InputFile file;
  std::unique_ptr<Decoder> decoder;
  std::vector<int> row;
  std::size_t next_sample = 0;
  int rows_read = 0;
};

ImageReader::ImageReader(const std::filesystem::path& path)
    : state_(std::make_unique<State>(path)) {
  state_->decoder->read_header();
  state_->row.resize(std::size_t{1} * width() * state_->decoder->channels);
  state_->next_sample = state_->row.size();
}

ImageReader::~ImageReader() = default;

int ImageReader::width() const { return state_->decoder->width; }
int ImageReader::height() const { return state_->decoder->height; }

void ImageReader::read(std::span<double> greys) {
  Decoder& decoder = *state_->decoder;
  for (double& grey : greys) {
    if (state_->next_sample == state_->row.size()) {
      if (state_->rows_read++ >= height()) state_->file.refuse("all pixels have been read");
      decoder.read_row(state_->row);
      state_->next_sample = 0;
      if (state_->rows_read == height() && !state_->file.remaining()) {
        // gzip keeps its checksum at the end.
        state_->file.stream().ignore(std::numeric_limits<std::streamsize>::max());
      }
    }
    const int* const pixel = &state_->row[state_->next_sample];
    grey = std::reduce(pixel, pixel + decoder.channels, 0.0) / (decoder.channels * decoder.white);
    state_->next_sample += decoder.channels;
  }
}

}  // namespace orrery::io
