#include <memory>
#include <sstream>

#include "cell_files.hpp"
#include "number_reader.hpp"

namespace orrery::detail::lattice {
namespace {

constexpr std::size_t longest_tag = 65'535;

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
  std::int64_t offset = 0;
};

class VtiReader {
 public:
  VtiReader(const std::filesystem::path& path, const Extent& extent, Format format)
      : file_(path), extent_(extent), format_(std::move(format)) {
    std::string tag = next_tag();
    for (; file_.stream() && !tag.starts_with("AppendedData"); tag = next_tag()) read_tag(tag);
    if (!is_image_) file_.refuse("this is not VTK's image data");
    if (!file_.stream()) file_.refuse("the file ends too soon, or has a tag of 64 KiB or more");
    if (attribute(tag, "encoding") != "raw") refuse_encoding();
    if (fields_ != format_.fields.size()) refuse_fields();
    file_.stream().ignore(INT32_MAX, '_');
    for (const Appended& array : arrays_) open_array(path, array);
  }

  void read(std::span<std::byte> cells) {
    std::span<const Field> rest = format_.fields;
    std::size_t offset = 0;
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      const std::span<const Field> own = rest.first(arrays_[i].components);
      readers_[i].read(cells, format_.size(), offset, own);
      for (const Field& field : own) offset += field.size;
      rest = rest.subspan(own.size());
    }
  }

 private:
  [[noreturn]] void refuse_encoding() const {
    file_.refuse("save it with the data mode Appended, not encoded and not compressed");
  }

  [[noreturn]] void refuse_fields() const {
    file_.refuse(
        fmt::format("its arrays do not make up the {} fields of a cell", format_.fields.size()));
  }

  std::string next_tag() {
    file_.stream().ignore(INT32_MAX, '<').getline(buffer_.data(), std::ssize(buffer_), '>');
    std::string tag = buffer_.data();
    for (const char blank : {'\t', '\r', '\n'}) std::ranges::replace(tag, blank, ' ');
    return tag;
  }

  void read_tag(const std::string& tag) {
    if (tag.starts_with("VTKFile")) {
      is_image_ = attribute(tag, "type") == "ImageData";
      if (!attribute(tag, "compressor").empty()) refuse_encoding();
      if (attribute(tag, "byte_order") == "BigEndian") order_ = std::endian::big;
      size_type_.size = attribute(tag, "header_type") == "UInt64" ? 8 : 4;
    } else if (tag.starts_with("Piece")) {
      read_extent(attribute(tag, "Extent"));
    } else if (tag.starts_with("PointData") || tag.starts_with("CellData")) {
      size_ = points_;
      for (int axis = 0; axis < 3 && tag.starts_with("CellData"); ++axis) {
        size_[axis] = std::max(1, points_[axis] - 1);
      }
    } else if (tag.starts_with("DataArray") && size_ != Point{}) {
      read_array(tag);
    }
  }

  void read_extent(const std::string& text) {
    std::istringstream numbers(text);
    for (int axis = 0, low = 0, high = 0; axis < 3; ++axis) {
      if (!(numbers >> low >> high) || high < low || std::int64_t{high} - low >= INT32_MAX) {
        file_.refuse(fmt::format("an extent cannot be '{}'", text));
      }
      points_[axis] = high - low + 1;
    }
  }

  void read_array(const std::string& tag) {
    if (attribute(tag, "format") != "appended") refuse_encoding();
    if (size_ != extent_.size()) {
      file_.refuse(fmt::format("the image is {}x{}x{}, but the lattice is {}", size_.x, size_.y,
                               size_.z, extent_.text()));
    }
    Appended& array = arrays_.emplace_back();
    array.type = type_named(attribute(tag, "type"));
    array.offset = number_in(tag, "offset", 0);
    if (!attribute(tag, "NumberOfComponents").empty()) {
      array.components = number_in(tag, "NumberOfComponents", 1);
    }
    if (array.components > format_.fields.size() - fields_) refuse_fields();
    fields_ += array.components;
  }

  std::int64_t number_in(const std::string& tag, const std::string& name, int least) const {
    std::istringstream text(attribute(tag, name));
    std::int64_t number = 0;
    if (text >> number && (text >> std::ws).eof() && number >= least) return number;
    file_.refuse(fmt::format("an array's {} cannot be '{}'", name, text.str()));
  }

  Field type_named(const std::string& name) const {
    for (const char kind : {'f', 'i', 'u'}) {
      for (std::size_t size = kind == 'f' ? 4 : 1; size <= 8; size *= 2) {
        if (vti_type_name({kind, size}) == name) return {kind, size};
      }
    }
    file_.refuse(fmt::format("an array of '{}' is not one of numbers", name));
  }

  void open_array(const std::filesystem::path& path, const Appended& array) {
    file_.expect(array.offset);
    NumberReader reader{io::InputFile(path), size_type_, order_};
    reader.file.stream().seekg(file_.stream().tellg()).seekg(array.offset, std::ios::cur);
    std::uint64_t stated = 0;
    const Field whole = field_of<std::uint64_t>();
    reader.read(std::as_writable_bytes(std::span(&stated, 1)), sizeof stated, 0, {&whole, 1});
    const std::size_t size = extent_.cells() * array.components * array.type.size;
    if (stated != size) {
      file_.refuse(
          fmt::format("the array at offset {} has {} bytes, not {}", array.offset, stated, size));
    }
    reader.file.expect(size);
    reader.type = array.type;
    readers_.push_back(std::move(reader));
  }

  io::InputFile file_;
  Extent extent_;
  Format format_;
  std::vector<char> buffer_ = std::vector<char>(longest_tag + 1);
  bool is_image_ = false;
  std::endian order_ = std::endian::little;
  Field size_type_;
  Point points_;
  Point size_;  ///< Of the arrays that follow. Those ahead of the points' and cells' are skipped.
  std::vector<Appended> arrays_;
  std::size_t fields_ = 0;  ///< That those make up.
  std::vector<NumberReader> readers_;
};

}  // namespace

std::string vti_type_name(const Field& field) {
  const char* const kind = field.kind == 'f' ? "Float" : (field.kind == 'i' ? "Int" : "UInt");
  return fmt::format("{}{}", kind, 8 * field.size);
}

CellSource open_vti(const std::filesystem::path& path, const Extent& extent, const Format& format) {
  return std::bind_front(&VtiReader::read, std::make_shared<VtiReader>(path, extent, format));
}

}  // namespace orrery::detail::lattice
