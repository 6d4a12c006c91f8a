#include <orrery/io/image.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace orrery::io {

Palette gradient(std::span<const Rgb> stops) {
  if (stops.size() < 2) throw std::invalid_argument("a gradient needs at least two colours");
  Palette palette;
  for (std::size_t level = 0; level < palette.size(); ++level) {
    const double place = static_cast<double>(level * (stops.size() - 1)) / 255;
    const std::size_t stop = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    const auto mix = [&](std::uint8_t Rgb::* channel) {
      const double share = place - static_cast<double>(stop);
      return static_cast<std::uint8_t>(
          std::lround(std::lerp(stops[stop].*channel, stops[stop + 1].*channel, share)));
    };
    palette[level] = {mix(&Rgb::red), mix(&Rgb::green), mix(&Rgb::blue)};
  }
  return palette;
}

}  // namespace orrery::io
