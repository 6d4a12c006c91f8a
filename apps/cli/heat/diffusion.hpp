#pragma once

// Heat spreading through a plate or a block whose surroundings stay at zero.

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include <orrery/lattice.hpp>

namespace heat {

struct FivePoint {
  static constexpr double rate = 0.2;

  double operator()(const orrery::View<double>& u) const {
    return ((1 - (4 * rate)) * u()) + (rate * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)));
  }
};

struct SevenPoint {
  static constexpr double rate = 0.125;

  double operator()(const orrery::View<double>& u) const {
    const double around = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) + u(0, 0, -1) + u(0, 0, 1);
    return ((1 - (6 * rate)) * u()) + (rate * around);
  }
};

/// Half a sine wave along each axis. It keeps its shape, and each step shrinks it by one factor.
struct SineMode {
  std::array<std::vector<double>, 3> waves;
  double decay = 1;

  static SineMode of(const orrery::Extent& extent, double rate) {
    SineMode mode{{{{1.0}, {1.0}, {1.0}}}};
    for (int axis = 0; axis < extent.dimensions(); ++axis) {
      const int cells = extent.size()[axis];
      const double angle = std::numbers::pi / (cells + 1);
      mode.waves[axis].resize(cells);
      for (int i = 0; i < cells; ++i) mode.waves[axis][i] = std::sin(angle * (i + 1));
      mode.decay -= 4 * rate * std::pow(std::sin(angle / 2), 2);
    }
    return mode;
  }

  double operator()(orrery::Point cell) const {
    return waves[0][cell.x] * waves[1][cell.y] * waves[2][cell.z];
  }
};

/// How far a cell is from a mode of this amplitude.
struct Deviation {
  SineMode mode;
  double amplitude = 1;

  double operator()(double u, orrery::Point cell) const {
    return std::abs(u - (amplitude * mode(cell)));
  }
};

}  // namespace heat
