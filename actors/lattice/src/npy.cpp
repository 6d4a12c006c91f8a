#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/npy.hpp>

#include "cell_files.hpp"

namespace orrery::detail::lattice {

Task<> write_npy(Handle lattice, std::filesystem::path path, Projection projection) {
  const std::vector<Field>& fields = projection.format.fields;
  if (std::ranges::count(fields, fields.front()) != std::ssize(fields)) {
    throw std::invalid_argument(path.string() +
                                ": the fields differ in type: project the cells, or write a .vti");
  }
  io::detail::NpyFile file(path, fields.front().kind, fields.front().size,
                           npy_shape(lattice.extent, projection.format));
  co_await scan(lattice, lattice.whole(),
                [&](Bytes cells) { file.write(projection.apply(cells)); });
  file.commit();
}

Task<> read_npy(Handle lattice, std::filesystem::path path, Layer layer, Format format) {
  const CellSource source = open_npy(path, lattice.extent, format);
  co_await stream_in(lattice, layer, source);
}

}  // namespace orrery::detail::lattice
