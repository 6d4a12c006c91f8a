#include "cli/stereo/view.hpp"

#include <cmath>

#include <orrery/io/image_reader.hpp>

namespace stereo {
namespace {

View blurred_along(const View& view, orrery::Point direction) {
  constexpr float deviation = 0.7F;
  constexpr int radius = 3;
  View result{view.size, std::vector<float>(view.greys.size())};
  float total = 0;
  for (int distance = -radius; distance <= radius; ++distance) {
    const float scaled = static_cast<float>(distance) / deviation;
    const float weight = std::exp(-scaled * scaled / 2);
    const orrery::Point offset = direction * distance;
    total += weight;
    auto out = result.greys.begin();
    for (int y = 0; y < view.size.height(); ++y) {
      for (int x = 0; x < view.size.width(); ++x)
        *out++ += weight * view(x + offset.x, y + offset.y);
    }
  }
  for (float& grey : result.greys) grey /= total;
  return result;
}

}  // namespace

View read_view(const std::filesystem::path& path) {
  orrery::io::ImageReader image(path);
  View view{{image.width(), image.height()}};
  std::vector<double> row(image.width());
  for (int y = 0; y < image.height(); ++y) {
    image.read(row);
    for (const double grey : row) view.greys.push_back(static_cast<float>(255 * grey));
  }
  return view;
}

View blurred(const View& view) { return blurred_along(blurred_along(view, {1, 0}), {0, 1}); }

}  // namespace stereo
