#include <orrery/io/image_reader.hpp>

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <vector>

#include "fuzz/targets.hpp"

namespace {

/// A fuzzer would never guess the checksum of a PNG's chunk.
std::string with_checksums(std::string file) {
  auto* const bytes = reinterpret_cast<unsigned char*>(file.data());
  for (std::size_t chunk = 8; file.starts_with("\x89PNG") && chunk + 12 <= file.size();) {
    const std::size_t end = chunk + 8 + boost::endian::load_big_u32(bytes + chunk);
    if (end + 4 > file.size()) break;
    boost::crc_32_type checksum;
    checksum.process_block(bytes + chunk + 4, bytes + end);
    boost::endian::store_big_u32(bytes + end, checksum.checksum());
    chunk = end + 4;
  }
  return file;
}

}  // namespace

bool fuzz::image(std::string_view input) try {
  orrery::io::ImageReader reader(scratch().write("picture", with_checksums(std::string(input))));
  const std::size_t pixels = std::size_t{1} * reader.width() * reader.height();
  expect(pixels > 0, "a picture has pixels");
  std::vector<double> greys(std::min<std::size_t>(pixels, 10'000));
  reader.read(greys);
  expect(std::ranges::all_of(greys, [](double grey) { return grey >= 0 && grey <= 1; }),
         "greys are from 0 to 1");
  return true;
} catch (const std::runtime_error& error) {
  return refused(error, "picture");
} catch (const std::bad_alloc&) {
  if (input.size() < 300) throw;
  return true;  // A byte of a PNG can hold 8,256 pixels.
}
