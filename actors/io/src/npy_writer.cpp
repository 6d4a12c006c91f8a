#include <orrery/io/npy.hpp>

#include <fmt/format.h>

#include <bit>
#include <stdexcept>
#include <string>

namespace orrery::io::detail {

NpyFile::NpyFile(const std::filesystem::path& path, NumberType type,
                 const std::vector<std::size_t>& shape, std::string_view comment)
    : file_(path), missing_bytes_(type.size) {
  std::string axes;
  for (const std::size_t length : shape) {
    axes += fmt::format("{},", length);
    missing_bytes_ *= length;
  }
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   order, type.kind, type.size, axes);
  if (comment.size() > 1000 || comment.find_first_of("\r\n") != std::string_view::npos) {
    throw std::invalid_argument(path.string() +
                                ": a comment is one line of up to 1,000 characters");
  }
  if (!comment.empty()) header += fmt::format(" # {}", comment);

  // Version 1.0: the magic, the header's length in two bytes, and the header, padded so that the
  // data starts at a multiple of 64.
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  header.append(63 - (magic.size() + 2 + header.size()) % 64, ' ');
  header += '\n';
  file_.write(magic);
  file_.write(std::string{static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)});
  file_.write(header);
}

void NpyFile::write(std::span<const std::byte> bytes) {
  if (bytes.size() > missing_bytes_) {
    throw std::logic_error(file_.path().string() + ": more elements than the shape holds");
  }
  missing_bytes_ -= bytes.size();
  file_.write(bytes);
}

void NpyFile::commit() {
  if (missing_bytes_ != 0) {
    throw std::logic_error(file_.path().string() + ": fewer elements than the shape holds");
  }
  file_.commit();
}

}  // namespace orrery::io::detail
