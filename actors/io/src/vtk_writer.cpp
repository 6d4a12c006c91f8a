// Arrays are appended raw, after the XML: each is its size in bytes, then its numbers.

#include <orrery/io/vtk.hpp>

#include <fmt/format.h>

#include <stdexcept>

#include <orrery/io/detail/xml_tree.hpp>

#include "vtk_encoding.hpp"

namespace orrery::io {
namespace {

using detail::add_element;

/// Gives the element that is named after the file's type.
pugi::xml_node start_document(pugi::xml_document& document, const char* type) {
  detail::set_attributes(document.append_child(pugi::node_declaration), {{"version", "1.0"}});
  const pugi::xml_node root = add_element(
      document.root(), "VTKFile",
      {{"type", type},
       {"version", "1.0"},
       {"byte_order", std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian"},
       {"header_type", "UInt64"}});
  return add_element(root, type);
}

}  // namespace

/// The XML of a data set, and the blocks of numbers that it promises.
class VtkWriter::Layout {
 public:
  Layout(const char* type, std::size_t points)
      : data_set(start_document(document, type)),
        piece(add_element(data_set, "Piece")),
        points_(points) {
    add_element(data_set.parent(), "AppendedData", {{"encoding", "raw"}}, "_");
  }

  void add(pugi::xml_node parent, const VtkArray& array) {
    const pugi::xml_node element = add_element(parent, "DataArray",
                                               {{"type", vtk::type_name(array.type)},
                                                {"Name", array.name},
                                                {"format", "appended"},
                                                {"offset", offset_}});
    if (array.components != 1) {
      detail::set_attributes(element, {{"NumberOfComponents", array.components}});
    }
    blocks.push_back({array.type, points_ * array.components * array.type.size});
    offset_ += sizeof(std::uint64_t) + blocks.back().missing_bytes;
  }

  void add_point_data(const std::vector<VtkArray>& arrays) {
    const pugi::xml_node data = add_element(piece, "PointData");
    if (!arrays.empty()) detail::set_attributes(data, {{"Scalars", arrays.front().name}});
    for (const VtkArray& array : arrays) add(data, array);
  }

  pugi::xml_document document;
  pugi::xml_node data_set;
  pugi::xml_node piece;
  std::vector<Block> blocks;

 private:
  std::size_t points_;
  std::size_t offset_ = 0;
};

VtkWriter::VtkWriter(const std::filesystem::path& path, const VtkImage& image) : file_(path) {
  const auto [width, height, depth] = image.size;
  if (width * height * depth == 0) throw std::invalid_argument(path.string() + ": an empty image");
  Layout layout("ImageData", width * height * depth);
  const std::string extent = fmt::format("0 {} 0 {} 0 {}", width - 1, height - 1, depth - 1);
  detail::set_attributes(layout.data_set,
                         {{"WholeExtent", extent}, {"Origin", "0 0 0"}, {"Spacing", "1 1 1"}});
  detail::set_attributes(layout.piece, {{"Extent", extent}});
  layout.add_point_data(image.arrays);
  start(layout);
}

VtkWriter::VtkWriter(const std::filesystem::path& path, const VtkPoints& points)
    : file_(path), vertices_(points.count) {
  Layout layout("PolyData", points.count);
  detail::set_attributes(layout.piece,
                         {{"NumberOfPoints", points.count}, {"NumberOfVerts", points.count}});
  if (!points.constants.empty()) {
    const pugi::xml_node data = layout.data_set.prepend_child("FieldData");
    for (const auto& [name, value] : points.constants) {
      add_element(data, "DataArray",
                  {{"type", "Float64"}, {"Name", name}, {"NumberOfTuples", 1}, {"format", "ascii"}},
                  fmt::to_string(value));
    }
  }
  layout.add(add_element(layout.piece, "Points"), {"position", number_type<double>, 3});
  layout.add_point_data(points.arrays);
  // ParaView draws only the points that belong to a cell. `commit` gives each its own.
  const pugi::xml_node vertices = add_element(layout.piece, "Verts");
  for (const char* name : {"connectivity", "offsets"}) {
    layout.add(vertices, {name, number_type<std::int64_t>});
  }
  start(layout);
}

void VtkWriter::start(const Layout& layout) {
  const std::string xml = detail::xml_of(layout.document);
  const std::size_t data = xml.rfind('_') + 1;
  file_.write(std::string_view(xml).substr(0, data));
  closing_tags_ = '\n' + xml.substr(data);
  blocks_ = layout.blocks;
  open_blocks();
}

/// Goes on to the next block that lacks numbers.
void VtkWriter::open_blocks() {
  while (opened_blocks_ < blocks_.size() &&
         (opened_blocks_ == 0 || blocks_[opened_blocks_ - 1].missing_bytes == 0)) {
    const std::uint64_t size = blocks_[opened_blocks_++].missing_bytes;
    file_.write(std::as_bytes(std::span(&size, 1)));
  }
}

void VtkWriter::write(NumberType type, std::span<const std::byte> numbers) {
  if (numbers.empty()) return;
  Block* const block = blocks_.empty() ? nullptr : &blocks_[opened_blocks_ - 1];
  if (block == nullptr || block->type != type || block->missing_bytes < numbers.size()) {
    throw std::logic_error(file_.path().string() + ": numbers that the array does not hold");
  }
  file_.write(numbers);
  block->missing_bytes -= numbers.size();
  open_blocks();
}

void VtkWriter::commit() {
  const bool is_whole = vertices_ > 0 ? opened_blocks_ + 1 == blocks_.size()
                                      : blocks_.empty() || blocks_.back().missing_bytes == 0;
  if (!is_whole) {
    throw std::logic_error(file_.path().string() + ": fewer numbers than the arrays hold");
  }
  for (const std::size_t first : {0, 1}) {
    for (std::size_t i = 0; i < vertices_; ++i) {
      write(std::array{static_cast<std::int64_t>(first + i)});
    }
  }
  file_.write(closing_tags_);
  file_.commit();
}

void VtkCollection::add(double time, const std::filesystem::path& file) {
  pugi::xml_document entry;
  add_element(entry.root(), "DataSet", {{"timestep", time}, {"file", file.string()}});
  entries += detail::xml_of(entry);
}

void VtkCollection::write(const std::filesystem::path& path) const {
  pugi::xml_document document;
  pugi::xml_node collection = start_document(document, "Collection");
  if (!entries.empty() && !collection.append_buffer(entries.data(), entries.size())) {
    throw std::invalid_argument(path.string() + ": the entries are not XML");
  }
  write_file(path, detail::xml_of(document));
}

}  // namespace orrery::io
