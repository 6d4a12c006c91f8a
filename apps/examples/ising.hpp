#pragma once

// The Ising magnet on a square lattice, by Metropolis's method.

#include <orrery/lattice.hpp>

#include <cmath>

namespace ising {

using Spin = std::int8_t;

struct Metropolis {
  static Metropolis at(float temperature) {
    return {std::exp(-4 / temperature), std::exp(-8 / temperature)};
  }

  float chance_of_4 = 0;
  float chance_of_8 = 0;

  Spin operator()(const orrery::View<Spin>& s) const {
    const int cost = 2 * s() * (s(-1, 0) + s(1, 0) + s(0, -1) + s(0, 1));
    const bool flips = cost <= 0 || s.random().chance(cost == 4 ? chance_of_4 : chance_of_8);
    return static_cast<Spin>(flips ? -s() : s());
  }
};

/// The magnetisation of the infinite lattice, below the critical temperature.
inline double onsager(double temperature) {
  return std::pow(1 - std::pow(std::sinh(2 / temperature), -4), 0.125);
}

}  // namespace ising
