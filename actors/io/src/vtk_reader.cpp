#include <orrery/io/vtk.hpp>

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <optional>
#include <sstream>
#include <utility>

#include "vtk_encoding.hpp"

namespace orrery::io {
namespace {

using Size = std::array<std::size_t, 3>;

constexpr std::size_t most_bytes_held = std::size_t{4} << 30U;
constexpr std::size_t longest_head = std::size_t{16} << 20U;  // Ahead of data that is streamed.
constexpr double most_numbers = 0x1p56;

std::optional<NumberType> type_named(std::string_view name) {
  for (const char kind : {'f', 'i', 'u'}) {
    for (std::size_t size = kind == 'f' ? 4 : 1; size <= 8; size *= 2) {
      if (vtk::type_name({kind, size}) == name) return NumberType{kind, size};
    }
  }
  return std::nullopt;
}

/// Where the underscore is that ends the XML, and after which the appended data comes.
std::size_t end_of_xml(std::string_view text) {
  return text.find('_', text.find('>', text.find("<AppendedData")));
}

}  // namespace

struct detail::VtkDocument : std::enable_shared_from_this<VtkDocument> {
  VtkDocument(const std::filesystem::path& path, std::string_view wanted) : name(path.string()) {
    InputFile file(path);
    read_text(file);
    const pugi::xml_parse_result parsed = tree.load_buffer_inplace(xml.data(), xml.size());
    if (!parsed) {
      refuse(fmt::format("the XML is damaged or cut short, at byte {}: {}", parsed.offset,
                         parsed.description()));
    }
    root = tree.child("VTKFile");
    const std::string_view type = root.attribute("type").value();
    if (type != wanted) refuse(fmt::format("this is VTK's '{:.40}', not {}", type, wanted));

    const std::string_view compressor = root.attribute("compressor").value();
    framing.compressed = !compressor.empty();
    if (framing.compressed && compressor != "vtkZLibDataCompressor") {
      refuse(
          fmt::format("it is packed by {:.40}: save it with zlib, or not compressed", compressor));
    }
    if (word(root, "byte_order", {"LittleEndian", "BigEndian", ""}) == "BigEndian") {
      framing.order = std::endian::big;
    }
    if (word(root, "header_type", {"UInt32", "UInt64", ""}) == "UInt64") framing.size_type.size = 8;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name, cause));
  }

  [[noreturn]] void refuse(pugi::xml_node element, const char* attribute) const {
    refuse(fmt::format("the {} of {} cannot be '{:.80}'", attribute, element.name(),
                       element.attribute(attribute).value()));
  }

  /// Appended data is no XML, so the parser gets what comes before it, with the tags closed.
  void read_text(InputFile& file) {
    const bool can_reopen = file.remaining().has_value();
    xml = file.read_up_to(std::size_t{64} << 10U);
    if (xml.starts_with("# vtk")) refuse("this is VTK's legacy format: save it as .vti");
    if (xml.find("<VTKFile") == std::string::npos)
      refuse("this is not VTK's image data, nor its points");
    if (end_of_xml(xml) == std::string::npos) xml += file.read_up_to(longest_head - xml.size());

    is_streamed = can_reopen && end_of_xml(xml) != std::string::npos;
    if (!is_streamed) {
      const std::size_t room = most_bytes_held - xml.size();
      const bool may_fit = file.remaining().value_or(0) <= room;
      if (may_fit) xml += file.read_up_to(room);
      if (!may_fit || file.stream().peek() != EOF) {
        refuse("only a file with appended data, and not gzipped, may have more than 4 GiB");
      }
    }
    const std::size_t end = end_of_xml(xml);
    if (end == std::string::npos) return;
    appended_at = end + 1;
    whole = std::exchange(xml, xml.substr(0, end) + "</AppendedData></VTKFile>");
  }

  std::string_view word(pugi::xml_node element, const char* attribute,
                        std::initializer_list<std::string_view> allowed) const {
    const std::string_view value = element.attribute(attribute).value();
    if (std::ranges::count(allowed, value) == 0) refuse(element, attribute);
    return value;
  }

  std::size_t number(pugi::xml_node element, const char* attribute, std::int64_t least) const {
    std::istringstream text(element.attribute(attribute).value());
    std::int64_t value = 0;
    if (!(text >> value) || !(text >> std::ws).eof() || value < least) refuse(element, attribute);
    return value;
  }

  Size points_in(pugi::xml_node element, const char* attribute) const {
    std::istringstream text(element.attribute(attribute).value());
    Size size{};
    for (std::size_t& length : size) {
      int low = 0;
      int high = 0;
      if (!(text >> low >> high) || high < low) refuse(element, attribute);
      length = std::int64_t{high} - low + 1;
    }
    return size;
  }

  std::unique_ptr<vtk::Decoder> appended(const std::string& place, std::size_t offset) const {
    if (appended_at == 0) refuse("there is no appended data");
    if (!is_streamed) {
      const std::string_view data = std::string_view(whole).substr(appended_at);
      return vtk::from_memory(place, data.substr(std::min(offset, data.size())));
    }
    InputFile file(name);
    file.expect(appended_at + offset);
    file.stream().seekg(static_cast<std::streamoff>(appended_at + offset));
    return vtk::from_file(place, std::move(file));
  }

  NumberReader open(pugi::xml_node element, const VtkArray& array, Size size) const;

  NumberReader open_on_points(pugi::xml_node element, const VtkArray& wanted,
                              std::size_t points) const {
    const std::optional<NumberType> type = type_named(element.attribute("type").value());
    if (!type || element.attribute("NumberOfComponents").as_ullong(1) != wanted.components) {
      refuse(fmt::format("expected an array '{}', with {} numbers a point", wanted.name,
                         wanted.components));
    }
    return open(element, {wanted.name, *type, wanted.components}, {points, 1, 1});
  }

  std::string name;
  std::string xml;
  std::string whole;  ///< Or its start, if the rest is streamed.
  std::size_t appended_at = 0;
  bool is_streamed = false;
  pugi::xml_document tree;
  pugi::xml_node root;
  vtk::Framing framing;
  std::vector<pugi::xml_node> elements;  ///< One for each of the reader's arrays.
};

VtkImageReader::VtkImageReader(const std::filesystem::path& path)
    : document_(std::make_shared<detail::VtkDocument>(path, "ImageData")) {
  const pugi::xml_node image = document_->root.child("ImageData");
  const pugi::xml_node piece = image.child("Piece");
  if (piece.empty() || !piece.next_sibling("Piece").empty()) {
    document_->refuse("the image has to be in one piece: load it in VTK or ParaView and save it");
  }
  const Size points = document_->points_in(piece, "Extent");
  Size cells = points;
  for (std::size_t& length : cells) length = std::max<std::size_t>(1, length - 1);

  for (const pugi::xml_node data : piece.children()) {
    const std::string_view kind = data.name();
    if (kind != "PointData" && kind != "CellData") continue;
    for (const pugi::xml_node element : data.children("DataArray")) {
      const std::optional<NumberType> type = type_named(element.attribute("type").value());
      if (!type) continue;  // Strings or bits.
      VtkArray array{element.attribute("Name").value(), *type};
      if (!element.attribute("NumberOfComponents").empty()) {
        array.components = document_->number(element, "NumberOfComponents", 1);
      }
      arrays_.push_back({std::move(array), kind == "PointData" ? points : cells});
      document_->elements.push_back(element);
    }
  }
}

NumberReader VtkImageReader::open(std::size_t index) const {
  const Array& array = arrays_.at(index);
  return document_->open(document_->elements[index], array, array.size);
}

VtkPointsReader::VtkPointsReader(const std::filesystem::path& path)
    : document_(std::make_shared<detail::VtkDocument>(path, "PolyData")) {
  const pugi::xml_node piece = document_->root.child("PolyData").child("Piece");
  if (piece.empty() || !piece.next_sibling("Piece").empty()) {
    document_->refuse(
        "the points have to be in one piece: load them in VTK or ParaView and save them");
  }
  count_ = document_->number(piece, "NumberOfPoints", 1);
}

NumberReader VtkPointsReader::positions() const {
  const pugi::xml_node element =
      document_->root.first_element_by_path("PolyData/Piece/Points/DataArray");
  return document_->open_on_points(element, {.name = "Points", .components = 3}, count_);
}

NumberReader VtkPointsReader::open(const std::string& name, std::size_t components) const {
  const pugi::xml_node data = document_->root.first_element_by_path("PolyData/Piece/PointData");
  return document_->open_on_points(data.find_child_by_attribute("DataArray", "Name", name.c_str()),
                                   {.name = name, .components = components}, count_);
}

std::optional<double> VtkPointsReader::constant(const std::string& name) const {
  const pugi::xml_node element = document_->root.first_element_by_path("PolyData/FieldData")
                                     .find_child_by_attribute("DataArray", "Name", name.c_str());
  if (element.empty()) return std::nullopt;
  std::array<double, 1> value{};
  document_->open_on_points(element, {.name = name}, 1).read(std::span<double>(value));
  return value[0];
}

NumberReader detail::VtkDocument::open(pugi::xml_node element, const VtkArray& array,
                                       Size size) const {
  const std::string place = fmt::format("{}: the array '{}'", name, array.name);
  std::size_t count = array.components;
  for (const std::size_t length : size) {
    if (static_cast<double>(count) * static_cast<double>(length) > most_numbers) {
      throw InputError(place + " is too large");
    }
    count *= length;
  }

  const std::string_view format = word(element, "format", {"ascii", "binary", "appended"});
  std::unique_ptr<vtk::Decoder> decoder;
  if (format == "ascii") {
    decoder = vtk::from_ascii(place, element.child_value(), array.type, count);
  } else {
    const bool is_inline = format == "binary";
    decoder = is_inline ? vtk::from_memory(place, element.child_value())
                        : appended(place, number(element, "offset", 0));
    if (is_inline || word(root.child("AppendedData"), "encoding", {"raw", "base64"}) != "raw") {
      decoder = vtk::from_base64(std::move(decoder));
    }
    decoder = vtk::from_binary(std::move(decoder), framing, count * array.type.size);
  }
  // The decoder may point into the document.
  return {place, array.type, format == "ascii" ? std::endian::native : framing.order, count,
          [document = shared_from_this(), bytes = std::shared_ptr(std::move(decoder))](
              std::span<std::byte> numbers) { bytes->read(numbers); }};
}

}  // namespace orrery::io
