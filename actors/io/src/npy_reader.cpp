#include <orrery/io/npy.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <utility>

namespace orrery::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_axes = 64;
constexpr std::size_t most_bytes = std::size_t{1} << 60U;
constexpr std::size_t most_bytes_transposed = std::size_t{8} << 30U;

/// A Python dictionary, and perhaps a comment.
std::string read_header(InputFile& file) {
  const std::string start = file.read_up_to(magic.size() + 2);
  if (start.starts_with("PK")) {
    file.refuse("this is a .npz or another zip archive: unzip it, and give one of its .npy files");
  }
  if (!start.starts_with(magic)) file.refuse("this is not a .npy file");
  std::array<std::uint8_t, 4> length{};
  file.read(length.data(), start[magic.size()] == 1 ? 2 : 4);
  if (length[2] != 0 || length[3] != 0) file.refuse("the header has 64 KiB or more");
  std::string text(length[0] + (256 * length[1]), ' ');
  file.read(text.data(), text.size());
  return text;
}

/// Without its spaces, and with one kind of quotes.
std::string dictionary_in(const std::string& header) {
  std::string text = header.substr(0, header.find('#'));
  std::erase(text, ' ');
  std::ranges::replace(text, '"', '\'');
  return text;
}

std::string comment_in(const std::string& header) {
  const std::size_t first = header.find_first_not_of("# \n", header.find('#'));
  if (first == std::string::npos) return {};
  return header.substr(first, header.find_last_not_of(" \n") + 1 - first);
}

/// What follows `start`, up to any of `ends`.
std::string_view entry(InputFile& file, std::string_view text, std::string_view start,
                       std::string_view ends) {
  const std::size_t found = text.find(start);
  if (found == std::string_view::npos) file.refuse(fmt::format("the header lacks {}", start));
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find_first_of(ends));
}

std::vector<std::size_t> shape_in(InputFile& file, std::string_view text) {
  std::vector<std::size_t> shape;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view word = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.ends_with('L')) word.remove_suffix(1);  // As Python 2 wrote it.
    const auto [stop, error] =
        std::from_chars(word.data(), word.data() + word.size(), shape.emplace_back());
    if (error != std::errc() || stop != word.data() + word.size()) {
      file.refuse(fmt::format("a shape cannot be ({:.80})", text));
    }
    if (shape.size() > most_axes) file.refuse(fmt::format("an array may have {} axes", most_axes));
  }
  return shape;
}

/// Walks through an array whose first axis varies fastest, with the last varying fastest.
class Transposer {
 public:
  Transposer(std::string bytes, std::size_t number_size, const std::vector<std::size_t>& shape)
      : bytes_(std::move(bytes)), number_size_(number_size) {
    for (std::size_t stride = number_size; const std::size_t length : shape) {
      axes_.insert(axes_.begin(), {length, stride});
      stride *= length;
    }
  }

  void operator()(std::span<std::byte> numbers) {
    for (std::size_t at = 0; at < numbers.size(); at += number_size_) {
      std::memcpy(&numbers[at], &bytes_[next_], number_size_);
      for (Axis& axis : axes_) {
        next_ += axis.stride;
        if (++axis.index < axis.length) break;
        next_ -= std::exchange(axis.index, 0) * axis.stride;
      }
    }
  }

 private:
  struct Axis {
    std::size_t length = 0;
    std::size_t stride = 0;
    std::size_t index = 0;
  };

  std::string bytes_;
  std::size_t number_size_;
  std::vector<Axis> axes_;  ///< The last comes first.
  std::size_t next_ = 0;
};

}  // namespace

struct NpyReader::Header {
  explicit Header(InputFile& file) : name(file.name()) {
    const std::string header = read_header(file);
    comment = comment_in(header);
    const std::string text = dictionary_in(header);
    if (text.find("'descr':[") != std::string::npos) {
      file.refuse(
          "the array has named fields: save "
          "numpy.lib.recfunctions.structured_to_unstructured of it");
    }
    constexpr std::array<std::string_view, 12> known{"b1", "i1", "i2", "i4", "i8", "u1",
                                                     "u2", "u4", "u8", "f2", "f4", "f8"};
    const std::string_view code = entry(file, text, "'descr':'", "'");
    if (code.empty() || std::ranges::count(known, code.substr(1)) == 0) {
      file.refuse(fmt::format("the type '{:.20}' is none of {}", code, fmt::join(known, " ")));
    }
    type = {code[1], static_cast<std::size_t>(code[2] - '0')};
    order = code[0] == '>' ? std::endian::big : std::endian::little;

    const std::string_view fortran = entry(file, text, "'fortran_order':", ",}");
    in_fortran_order = fortran == "True";
    if (!in_fortran_order && fortran != "False") file.refuse("fortran_order is not True or False");

    shape = shape_in(file, entry(file, text, "'shape':(", ")"));
    const std::size_t most = (in_fortran_order ? most_bytes_transposed : most_bytes) / type.size;
    for (const std::size_t length : shape) {
      if (length > 0 && count > most / length) {
        file.refuse(fmt::format("the shape ({}) is too large{}", fmt::join(shape, ","),
                                in_fortran_order ? " for Fortran order, which may have 8 GiB: save "
                                                   "numpy.ascontiguousarray of the array"
                                                 : ""));
      }
      count *= length;
    }
  }

  /// Takes over the file, which stands at the first number.
  Source source(InputFile& file) const {
    const std::size_t size = count * type.size;
    file.expect(size);
    // Each way ends with a look beyond the last number, where gzip keeps its checksum.
    if (in_fortran_order) {
      std::string bytes = file.read_up_to(size);
      if (bytes.size() < size) file.refuse("the file ends too soon");
      file.stream().peek();
      return Transposer(std::move(bytes), type.size, shape);
    }
    return [rest = std::make_shared<InputFile>(std::move(file))](std::span<std::byte> numbers) {
      rest->read(numbers.data(), numbers.size());
      rest->stream().peek();
    };
  }

  std::string name;
  std::string comment;
  NumberType type;
  std::endian order = std::endian::little;
  bool in_fortran_order = false;
  std::vector<std::size_t> shape;
  std::size_t count = 1;
};

NpyReader::NpyReader(InputFile file) : NpyReader(Header(file), file) {}

NpyReader::NpyReader(const Header& header, InputFile& file)
    : NumberReader(header.name, header.type, header.order, header.count, header.source(file)),
      shape_(header.shape),
      comment_(header.comment) {}

bool NpyReader::recognises(InputFile& file) {
  return file.stream().peek() == static_cast<unsigned char>(magic.front());
}

}  // namespace orrery::io
