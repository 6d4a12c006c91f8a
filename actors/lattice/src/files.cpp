// Streams a lattice to and from NumPy's and VTK's files.

#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/npy.hpp>
#include <orrery/io/vtk.hpp>

#include <fmt/format.h>

#include <iterator>
#include <set>
#include <sstream>

#include "cell_files.hpp"
#include "numbers.hpp"

namespace orrery::detail::lattice {
namespace {

io::VtkImage image_of(const Extent& extent, const Format& format, const std::string& named) {
  const std::size_t count = format.fields.size();
  std::istringstream words(named);
  std::vector<std::string> names(std::istream_iterator<std::string>(words), {});
  while (named.empty() && names.size() < count)
    names.push_back(fmt::format("field{}", names.size()));
  if (names.size() != count || std::set(names.begin(), names.end()).size() != count) {
    throw std::invalid_argument(
        fmt::format("expected {} different names of fields, but got '{}'", count, named));
  }
  io::VtkImage image{vtk_size(extent)};
  for (std::size_t i = 0; i < count; ++i) {
    image.arrays.push_back({names[i], type_of(format.fields[i])});
  }
  return image;
}

}  // namespace

Task<> write_npy(Handle lattice, std::filesystem::path path, Projection projection) {
  const std::vector<Field>& fields = projection.format.fields;
  if (std::ranges::count(fields, fields.front()) != std::ssize(fields)) {
    throw std::invalid_argument(path.string() +
                                ": the fields differ in type: project the cells, or write a .vti");
  }
  io::detail::NpyFile file(path, type_of(fields.front()),
                           npy_shape(lattice.extent, projection.format));
  co_await scan(lattice, lattice.whole(),
                [&](Bytes cells) { file.write(projection.apply(cells)); });
  file.commit();
}

Task<> read_npy(Handle lattice, std::filesystem::path path, Layer layer, Format format) {
  const CellSource source = open_npy(path, lattice.extent, format);
  co_await stream_in(lattice, layer, source);
}

Task<> write_vti(Handle lattice, std::filesystem::path path, std::string names,
                 Projection projection) {
  io::VtkWriter file(path, image_of(lattice.extent, projection.format, names));
  const std::size_t stride = projection.format.size();
  std::size_t offset = 0;
  for (const Field& field : projection.format.fields) {
    co_await scan(lattice, lattice.whole(), [&](Bytes cells) {
      Packed values = projection.apply(cells);
      const std::size_t count = values.size() / stride;
      for (std::size_t i = 0; i < count; ++i) {
        std::memmove(&values[i * field.size], &values[(i * stride) + offset], field.size);
      }
      file.write(type_of(field), Bytes(values).first(count * field.size));
    });
    offset += field.size;
  }
  file.commit();
}

Task<> read_vti(Handle lattice, std::filesystem::path path, std::string names, Layer layer,
                Format format) {
  const CellSource source = open_vti(path, lattice.extent, format, names);
  co_await stream_in(lattice, layer, source);
}

}  // namespace orrery::detail::lattice
