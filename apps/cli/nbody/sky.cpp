#include "cli/nbody/sky.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace nbody {
namespace {

/// Light on a grid of pixels.
class Plate {
 public:
  Plate(int width, int height)
      : width_(width), height_(height), light_(static_cast<std::size_t>(width) * height) {}

  double operator[](std::size_t pixel) const { return light_[pixel]; }

  bool shows(Vector at) const {
    return at.x >= 0 && at.x < width_ - 1 && at.y >= 0 && at.y < height_ - 1;
  }

  void add_point(Vector at, double light) {
    if (!shows(at)) return;
    const int column = static_cast<int>(at.x);
    const int row = static_cast<int>(at.y);
    for (const int j : {row, row + 1}) {
      for (const int i : {column, column + 1}) {
        light_[j * width_ + i] += light * (1 - std::abs(at.x - i)) * (1 - std::abs(at.y - j));
      }
    }
  }

  /// Spreads `light` a pixel along a line.
  void add_line(Vector from, Vector to, double light) {
    if (!shows(from) || !shows(to)) return;
    const double pixels = length(to - from);
    const int points = 1 + static_cast<int>(2 * pixels);
    for (int point = 0; point < points; ++point) {
      add_point(from + (to - from) * ((point + 0.5) / points), light * pixels / points);
    }
  }

  /// Three box filters each way, which come close to a Gaussian.
  Plate blurred(int radius) const {
    Plate plate = *this;
    for (int pass = 0; pass < 6; ++pass) plate = plate.smeared_and_transposed(radius);
    return plate;
  }

 private:
  Plate smeared_and_transposed(int radius) const {
    Plate plate(height_, width_);
    for (int row = 0; row < height_; ++row) {
      double sum = 0;
      for (int column = -radius; column < width_; ++column) {
        if (column + radius < width_) sum += light_[row * width_ + column + radius];
        if (column > radius) sum -= light_[row * width_ + column - radius - 1];
        if (column >= 0) plate.light_[column * height_ + row] = sum / (2 * radius + 1);
      }
    }
    return plate;
  }

  int width_;
  int height_;
  std::vector<double> light_;
};

/// The range of one coordinate, without a share of the points at each end.
std::pair<double, double> range_of(std::vector<Vector>& points, double Vector::* axis,
                                   double share) {
  std::ranges::sort(points, {}, axis);
  const auto skipped = static_cast<std::size_t>(share * static_cast<double>(points.size()));
  return {points[skipped].*axis, points[points.size() - 1 - skipped].*axis};
}

}  // namespace

void Sky::aim(std::span<const Body> bodies, double margin) {
  std::vector<Vector> points = trails_;
  for (const Body& body : bodies) points.push_back(body.position);
  if (bodies.size() <= handful && trails_.empty()) {
    // With no trails to go by, expect each body to swing round to the other side.
    const Body whole = centre_of_mass(bodies);
    const Vector pivot = (whole.mass > 0 ? whole : bodies.front()).position;
    for (const Body& body : bodies) points.push_back((pivot * 2) - body.position);
  }
  const double stragglers = bodies.size() <= handful ? 0 : 0.005;
  const auto [left, right] = range_of(points, &Vector::x, stragglers);
  const auto [bottom, top] = range_of(points, &Vector::y, stragglers);
  centre_ = {(left + right) / 2, (bottom + top) / 2, 0};
  const double pixel = margin * std::max((right - left) / width_, (top - bottom) / height_);
  pixels_a_unit_ = std::isnormal(pixel) ? 1 / pixel : 1;
}

void Sky::follow(std::span<const Body> bodies) {
  if (bodies.size() > handful) return;
  for (const Body& body : bodies) trails_.push_back(body.position);
}

std::vector<std::uint8_t> Sky::draw(std::span<const Body> bodies) const {
  const auto pixel_of = [&](Vector position) {
    const Vector offset = (position - centre_) * pixels_a_unit_;
    return Vector{width_ / 2.0 + offset.x, height_ / 2.0 - offset.y, 0};
  };
  const bool crowd = bodies.size() > handful;
  const int unit = std::max(1, width_ / 600);  // Of the blurs, in pixels.

  // However many the stars, together they give about the same light.
  Plate stars(width_, height_);
  const double area = static_cast<double>(width_) * height_;
  const double brightness = std::min(6.0 * unit, area / 40 / static_cast<double>(bodies.size()));
  double mass = 0;
  for (const Body& body : bodies) mass += body.mass;
  for (const Body& body : bodies) {
    // A body that outweighs hundreds of others, such as a galaxy's core, outshines them too.
    const double nucleus = mass > 0 ? area / 200 * body.mass / mass : 0;
    stars.add_point(pixel_of(body.position),
                    crowd ? std::max(brightness, nucleus) : 200.0 * unit * unit);
  }
  Plate sharp = crowd ? stars : stars.blurred(unit);
  for (std::size_t i = bodies.size(); i < trails_.size(); ++i) {
    sharp.add_line(pixel_of(trails_[i - bodies.size()]), pixel_of(trails_[i]), 1.2);
  }
  const Plate glow = stars.blurred(2 * unit);
  const Plate haze = stars.blurred(8 * unit);
  const double diffuse = crowd ? 1 : 0.1;

  std::vector<std::uint8_t> levels(static_cast<std::size_t>(width_) * height_);
  for (std::size_t pixel = 0; pixel < levels.size(); ++pixel) {
    const double light = 0.5 * sharp[pixel] + diffuse * (2 * glow[pixel] + 2 * haze[pixel]);
    const double level = std::asinh(4 * light) / std::asinh(4 * 20);
    levels[pixel] = static_cast<std::uint8_t>(std::clamp(level, 0.0, 1.0) * 255);
  }
  return levels;
}

orrery::io::Palette Sky::palette() {
  constexpr std::array<orrery::io::Rgb, 7> stops{{{3, 4, 12},
                                                  {22, 36, 88},
                                                  {62, 96, 178},
                                                  {150, 156, 218},
                                                  {240, 194, 176},
                                                  {255, 230, 178},
                                                  {255, 255, 248}}};
  return orrery::io::gradient(stops);
}

}  // namespace nbody
