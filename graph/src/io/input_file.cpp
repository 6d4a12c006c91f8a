#include <orrery/io/input_file.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <streambuf>
#include <system_error>

namespace orrery::io {

namespace {
constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;
}

/// A stream's buffer over zlib, which passes on unchanged whatever is not gzipped.
class InputFile::Source final : public std::streambuf {
 public:
  explicit Source(const std::filesystem::path& path)
      : name(path.string()), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) refuse(std::generic_category().message(errno));
    stream.exceptions(std::ios::badbit);  // Or it would swallow what `underflow` throws.
    stream.peek();                        // A folder opens, but cannot be read.
    std::error_code no_size;
    const std::uintmax_t on_disk = std::filesystem::file_size(path, no_size);
    if (!no_size && gzdirect(file_.get()) != 0) size = on_disk;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name, cause));
  }

  off_type position() const { return gztell(file_.get()) - (egptr() - gptr()); }

  std::string name;
  std::istream stream{this};
  std::optional<std::size_t> size;

 private:
  int_type underflow() override {
    const int count = gzread(file_.get(), chunk_.data(), chunk_bytes);
    // From 1.3.2 on, zlib forgets at the next read that the file was cut short.
    if (error_ == Z_OK) gzerror(file_.get(), &error_);
    if (count > 0) {
      setg(chunk_.data(), chunk_.data(), chunk_.data() + count);
      return traits_type::to_int_type(chunk_.front());
    }
    if (error_ == Z_OK) return traits_type::eof();
    if (error_ == Z_ERRNO) refuse(std::generic_category().message(errno));
    refuse(error_ == Z_BUF_ERROR ? "the gzipped file ends too soon"
                                 : "the gzipped file is damaged");
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    if (from == std::ios::end) return -1;
    return seekpos(from == std::ios::cur ? position() + offset : offset, mode);
  }

  pos_type seekpos(pos_type target, std::ios::openmode /*mode*/) override {
    if (target == position()) return target;
    setg(nullptr, nullptr, nullptr);
    return gzseek(file_.get(), target, SEEK_SET);
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  int error_ = Z_OK;
  std::array<char, chunk_bytes> chunk_;
};

InputFile::InputFile(const std::filesystem::path& path) : source_(std::make_unique<Source>(path)) {}
InputFile::InputFile(InputFile&&) noexcept = default;
InputFile::~InputFile() = default;

const std::string& InputFile::name() const { return source_->name; }
std::istream& InputFile::stream() { return source_->stream; }
void InputFile::refuse(std::string_view cause) const { source_->refuse(cause); }

void InputFile::read(void* data, std::size_t size) {
  if (!stream().read(static_cast<char*>(data), static_cast<std::streamsize>(size))) {
    refuse("the file ends too soon");
  }
}

std::string InputFile::read_up_to(std::size_t most) {
  std::string bytes;
  bytes.reserve(std::min(most, remaining().value_or(0) + chunk_bytes));
  while (bytes.size() < most && stream()) {
    const std::size_t before = bytes.size();
    bytes.resize(before + std::min(chunk_bytes, most - before));
    stream().read(&bytes[before], static_cast<std::streamsize>(bytes.size() - before));
    bytes.resize(before + stream().gcount());
  }
  return bytes;
}

std::optional<std::size_t> InputFile::remaining() {
  if (!stream().good()) return 0;
  if (!source_->size) return std::nullopt;
  return *source_->size - std::min<std::size_t>(*source_->size, source_->position());
}

void InputFile::expect(std::size_t size) {
  if (remaining().value_or(size) < size) refuse("the file ends too soon");
}

}  // namespace orrery::io
