// VTK's XML image data, with its arrays appended raw: each is its size in bytes, then its values.

#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/output_file.hpp>

#include <iterator>
#include <sstream>

#include "lattice/number_reader.hpp"

namespace orrery::detail::lattice {
namespace {

std::string type_name(const Field& field) {
  const char* const kind = field.kind == 'f' ? "Float" : (field.kind == 'i' ? "Int" : "UInt");
  return fmt::format("{}{}", kind, 8 * field.size);
}

std::vector<std::string> names_for(const std::string& text, std::size_t count) {
  std::istringstream words(text);
  std::vector<std::string> names(std::istream_iterator<std::string>(words), {});
  for (std::size_t i = 0; text.empty() && i < count; ++i)
    names.push_back(fmt::format("field{}", i));
  if (names.size() != count || text.find_first_of("<>&\"") != std::string::npos) {
    throw std::invalid_argument(
        fmt::format("expected {} names of fields, without < > & or \", but got '{}'", count, text));
  }
  return names;
}

std::string header_for(const Extent& extent, const Format& format, const std::string& named) {
  const std::vector<std::string> names = names_for(named, format.fields.size());
  std::string arrays;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    arrays +=
        fmt::format(R"(        <DataArray type="{}" Name="{}" format="appended" offset="{}"/>)"
                    "\n",
                    type_name(format.fields[i]), names[i], offset);
    offset += sizeof(std::uint64_t) + (extent.cells() * format.fields[i].size);
  }
  return fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{0}Endian" header_type="UInt64">
  <ImageData WholeExtent="0 {1} 0 {2} 0 {3}" Origin="0 0 0" Spacing="1 1 1">
    <Piece Extent="0 {1} 0 {2} 0 {3}">
      <PointData Scalars="{4}">
{5}      </PointData>
    </Piece>
  </ImageData>
  <AppendedData encoding="raw">
_)",
                     std::endian::native == std::endian::little ? "Little" : "Big",
                     extent.width() - 1, extent.height() - 1, extent.depth() - 1, names.front(),
                     arrays);
}

std::string attribute(const std::string& tag, const std::string& name) {
  const std::size_t found = tag.find(' ' + name + '=');
  const std::size_t quote = found + name.size() + 2;
  if (found == std::string::npos || quote >= tag.size()) return {};
  return tag.substr(quote + 1, tag.find(tag[quote], quote + 1) - quote - 1);
}

/// Where one array lies in a file.
struct Appended {
  Field type;
  std::size_t components = 1;
  std::streamoff offset = 0;
};

/// What the XML ahead of the data says.
class Contents {
 public:
  Contents(const std::filesystem::path& path, const Extent& extent) : file_(path), extent_(extent) {
    std::string tag;
    while (std::getline(file_.stream().ignore(INT32_MAX, '<'), tag, '>')) {
      if (tag.starts_with("AppendedData")) break;
      read_tag(tag);
    }
    if (!is_image_) file_.refuse("this is not VTK's image data");
    if (attribute(tag, "encoding") != "raw") refuse_encoding();
    const std::streamoff start = file_.stream().ignore(INT32_MAX, '_').tellg();
    for (Appended& array : arrays) array.offset += start;
  }

  std::vector<Appended> arrays;
  std::endian order = std::endian::little;
  Field size_type;

 private:
  [[noreturn]] void refuse_encoding() const {
    file_.refuse("save it with the data mode Appended, not encoded and not compressed");
  }

  void read_tag(const std::string& tag) {
    if (tag.starts_with("VTKFile")) {
      is_image_ = attribute(tag, "type") == "ImageData";
      if (!attribute(tag, "compressor").empty()) refuse_encoding();
      if (attribute(tag, "byte_order") == "BigEndian") order = std::endian::big;
      size_type.size = attribute(tag, "header_type") == "UInt64" ? 8 : 4;
    } else if (tag.starts_with("Piece")) {
      std::istringstream numbers(attribute(tag, "Extent"));
      for (int axis = 0, low = 0, high = 0; axis < 3 && numbers >> low >> high; ++axis) {
        points_[axis] = high - low + 1;
      }
    } else if (tag.starts_with("PointData") || tag.starts_with("CellData")) {
      size_ = points_;
      for (int axis = 0; axis < 3 && tag.starts_with("CellData"); ++axis) {
        size_[axis] = std::max(1, points_[axis] - 1);
      }
    } else if (tag.starts_with("DataArray") && size_ != Point{}) {
      read_array(tag);
    }
  }

  void read_array(const std::string& tag) {
    if (attribute(tag, "format") != "appended") refuse_encoding();
    if (size_ != extent_.size()) {
      file_.refuse(fmt::format("the image is {}x{}x{}, but the lattice is {}", size_.x, size_.y,
                               size_.z, extent_.text()));
    }
    Appended& array = arrays.emplace_back();
    array.type = type_named(attribute(tag, "type"));
    std::istringstream(attribute(tag, "NumberOfComponents")) >> array.components;
    std::istringstream(attribute(tag, "offset")) >> array.offset;
  }

  Field type_named(const std::string& name) const {
    for (const char kind : {'f', 'i', 'u'}) {
      for (std::size_t size = kind == 'f' ? 4 : 1; size <= 8; size *= 2) {
        if (type_name({kind, size}) == name) return {kind, size};
      }
    }
    file_.refuse(fmt::format("an array of '{}' is not one of numbers", name));
  }

  io::InputFile file_;
  Extent extent_;
  bool is_image_ = false;
  Point points_;
  Point size_;  ///< Of the arrays that follow. Those ahead of the points' and cells' are skipped.
};

}  // namespace

Task<> write_vti(Handle lattice, std::filesystem::path path, std::string names,
                 Projection projection) {
  io::OutputFile file(path);
  file.write(header_for(lattice.extent, projection.format, names));
  const std::size_t stride = projection.format.size();
  std::size_t offset = 0;
  for (const Field& field : projection.format.fields) {
    const std::uint64_t size = lattice.extent.cells() * field.size;
    file.write(std::as_bytes(std::span(&size, 1)));
    co_await scan(lattice, lattice.whole(), [&](Bytes cells) {
      Packed values = projection.apply(cells);
      const std::size_t count = values.size() / stride;
      for (std::size_t i = 0; i < count; ++i) {
        std::memmove(&values[i * field.size], &values[(i * stride) + offset], field.size);
      }
      file.write(Bytes(values).first(count * field.size));
    });
    offset += field.size;
  }
  file.write("\n  </AppendedData>\n</VTKFile>\n");
  file.commit();
}

Task<> read_vti(Handle lattice, std::filesystem::path path, Layer layer, Format format) {
  const Contents contents(path, lattice.extent);
  std::vector<NumberReader> readers;
  std::size_t fields = 0;
  for (const Appended& array : contents.arrays) {
    readers.push_back({io::InputFile(path), array.type, contents.order});
    readers.back().file.stream().seekg(array.offset + contents.size_type.size);
    readers.back().file.expect(lattice.extent.cells() * array.components * array.type.size);
    fields += std::min(array.components, format.fields.size() + 1);
  }
  if (fields != format.fields.size()) {
    throw std::runtime_error(fmt::format("{}: its arrays do not make up the {} fields of a cell",
                                         path.string(), format.fields.size()));
  }
  co_await stream_in(lattice, layer, [&](std::span<std::byte> cells) {
    std::span<const Field> rest = format.fields;
    std::size_t offset = 0;
    for (std::size_t i = 0; i < readers.size(); ++i) {
      const std::span<const Field> own = rest.first(contents.arrays[i].components);
      readers[i].read(cells, format.size(), offset, own);
      for (const Field& field : own) offset += field.size;
      rest = rest.subspan(own.size());
    }
  });
}

}  // namespace orrery::detail::lattice
