#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <orrery/gravity/body.hpp>
#include <orrery/io/image.hpp>

namespace nbody {

using orrery::gravity::Body;
using orrery::gravity::Vector;

/// Draws bodies as a telescope above the x-y plane would see them: a crowd as stars and the glow
/// of their density, and a handful as discs with trails.
class Sky {
 public:
  static constexpr std::size_t handful = 32;

  Sky(int width, int height) : width_(width), height_(height) {}

  /// Frames all but the stragglers of a crowd, or all of a handful and their trails, `margin` times
  /// over.
  void aim(std::span<const Body> bodies, double margin);
  /// Extends the trails, if the bodies are a handful.
  void follow(std::span<const Body> bodies);
  /// Levels of `palette()`, row by row from the top.
  std::vector<std::uint8_t> draw(std::span<const Body> bodies) const;

  static orrery::io::Palette palette();

 private:
  int width_;
  int height_;
  Vector centre_;
  double pixels_a_unit_ = 1;
  std::vector<Vector> trails_;  // Every body's place at one moment, then at the next.
};

}  // namespace nbody
