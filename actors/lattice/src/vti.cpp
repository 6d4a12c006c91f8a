// VTK's XML image data, with its arrays appended raw: each is its size in bytes, then its values.

#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/output_file.hpp>

#include <fmt/core.h>

#include <bit>
#include <iterator>
#include <sstream>

#include "cell_files.hpp"

namespace orrery::detail::lattice {
namespace {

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
                    vti_type_name(format.fields[i]), names[i], offset);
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
  const CellSource source = open_vti(path, lattice.extent, format);
  co_await stream_in(lattice, layer, source);
}

}  // namespace orrery::detail::lattice
