#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/image_reader.hpp>
#include <orrery/io/input_error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace orrery::detail::lattice {

Task<> draw(Handle lattice, Projection shade,
            std::function<void(std::span<const std::uint8_t>)> write_rows) {
  Box slice = lattice.whole();
  slice.begin.z = slice.end.z / 2;
  slice.end.z = slice.begin.z + 1;
  std::vector<std::uint8_t> row;
  co_await scan(lattice, slice, [&](Bytes cells) {
    const Packed shades = shade.apply(cells);
    for (std::size_t at = 0; at < shades.size(); at += sizeof(double)) {
      const auto value = unpack<double>(&shades[at]);
      row.push_back(value > 0 ? static_cast<std::uint8_t>(std::lround(255 * std::min(value, 1.0)))
                              : 0);
      if (std::ssize(row) < slice.end.x) continue;
      write_rows(row);
      row.clear();
    }
  });
}

Task<> read_image(Handle lattice, std::filesystem::path path, Layer layer,
                  std::function<void(double grey, std::byte* cell)> make) {
  io::ImageReader image(path);
  if (Point{image.width(), image.height(), 1} != lattice.extent.size()) {
    throw io::InputError(fmt::format("{}: the picture is {}x{}, but the lattice is {}",
                                     path.string(), image.width(), image.height(),
                                     lattice.extent.text()));
  }
  const std::size_t size = lattice.size_of(layer);
  co_await stream_in(lattice, layer, [&](std::span<std::byte> cells) {
    std::vector<double> greys(cells.size() / size);
    image.read(greys);
    for (std::size_t i = 0; i < greys.size(); ++i) make(greys[i], &cells[i * size]);
  });
}

}  // namespace orrery::detail::lattice
