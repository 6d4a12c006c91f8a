#pragma once

// Sound in three dimensions, to the eighth order in space and the second in time.

#include <orrery/lattice.hpp>

namespace wave {

struct Pressure {
  float now = 0;
  float before = 0;
};

/// The square of the speed of sound, in cells a step.
using Medium = float;

constexpr int radius = 4;
constexpr std::array<float, radius + 1> weight{-205.F / 72, 8.F / 5, -1.F / 5, 8.F / 315,
                                               -1.F / 560};

struct Leapfrog {
  float operator()(const Pressure& cell, const orrery::View<float, Medium>& p) const {
    float laplacian = 3 * weight[0] * p();
    for (int d = 1; d <= radius; ++d) {
      laplacian += weight[d] *
                   (p(-d, 0, 0) + p(d, 0, 0) + p(0, -d, 0) + p(0, d, 0) + p(0, 0, -d) + p(0, 0, d));
    }
    return (2 * cell.now) - cell.before + (p.terrain() * laplacian);
  }
};

inline auto propagate() {
  return orrery::rotating<&Pressure::now, &Pressure::before>(
      orrery::reading<&Pressure::now>(Leapfrog{}));
}

}  // namespace wave
