#include <orrery/io/image_reader.hpp>

#include <algorithm>
#include <vector>

#include "fuzz/targets.hpp"

bool fuzz::image(std::string_view input) try {
  orrery::io::ImageReader reader(scratch().write("picture", input));
  const std::size_t pixels = std::size_t{1} * reader.width() * reader.height();
  expect(pixels > 0, "a picture has pixels");
  std::vector<double> greys(std::min<std::size_t>(pixels, 10'000));
  reader.read(greys);
  expect(std::ranges::all_of(greys, [](double grey) { return grey >= 0 && grey <= 1; }),
         "greys are from 0 to 1");
  return true;
} catch (const std::runtime_error& error) {
  return refused(error, "picture");
}
