#include <fmt/format.h>

#include <memory>

#include "cell_files.hpp"
#include "number_reader.hpp"

namespace orrery::detail::lattice {
namespace {

/// The header, a Python dictionary, without its spaces.
std::string read_header(io::InputFile& file) {
  std::array<char, 8> start{};
  file.read(start.data(), start.size());
  if (std::string_view(start.data(), 6) != "\x93NUMPY") file.refuse("this is not a .npy file");
  std::array<std::uint8_t, 4> length{};
  file.read(length.data(), start[6] == 1 ? 2 : 4);
  if (length[2] != 0 || length[3] != 0) file.refuse("the header has 64 KiB or more");
  std::string header(length[0] + (256 * length[1]), ' ');
  file.read(header.data(), header.size());
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

std::string_view between(std::string_view text, std::string_view start, char end) {
  const std::size_t found = text.find(start);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find(end));
}

void open_array(NumberReader& reader, const std::vector<std::size_t>& shape) {
  const std::string header = read_header(reader.file);
  const std::string_view type = between(header, "'descr':'", '\'');
  constexpr std::string_view known = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8";
  if (type.size() != 3 || known.find(type.substr(1)) == std::string_view::npos) {
    reader.file.refuse(fmt::format("the type '{}' is none of {}", type, known));
  }
  reader.type = {type[1], static_cast<std::size_t>(type[2] - '0')};
  reader.order = type[0] == '>' ? std::endian::big : std::endian::little;

  if (between(header, "'fortran_order':", ',').starts_with("True")) {
    reader.file.refuse("the array is in Fortran order: save numpy.ascontiguousarray of it");
  }
  std::string_view given = between(header, "'shape':(", ')');
  if (given.ends_with(',')) given.remove_suffix(1);
  const std::string wanted = fmt::format("{}", fmt::join(shape, ","));
  if (given != wanted) {
    reader.file.refuse(fmt::format("the shape is ({}), but the lattice's is ({})", given, wanted));
  }
}

}  // namespace

std::vector<std::size_t> npy_shape(const Extent& extent, const Format& format) {
  std::vector<std::size_t> shape;
  for (int axis = extent.dimensions(); axis-- > 0;) shape.push_back(extent.size()[axis]);
  if (format.fields.size() > 1) shape.push_back(format.fields.size());
  return shape;
}

CellSource open_npy(const std::filesystem::path& path, const Extent& extent, const Format& format) {
  const auto reader = std::make_shared<NumberReader>(NumberReader{io::InputFile(path)});
  open_array(*reader, npy_shape(extent, format));
  reader->file.expect(extent.cells() * format.fields.size() * reader->type.size);
  return [reader, format](std::span<std::byte> cells) {
    reader->read(cells, format.size(), 0, format.fields);
  };
}

}  // namespace orrery::detail::lattice
