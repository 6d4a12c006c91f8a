#pragma once

// Systems that are hard on a tree, each in its own way.

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include <orrery/gravity/systems.hpp>
#include <orrery/random.hpp>

namespace test {

inline const std::vector<std::string> shapes{"sphere", "disc",     "clumps", "filament", "outliers",
                                             "masses", "binaries", "cube",   "shell",    "tracers"};

inline std::vector<orrery::gravity::Body> shaped(const std::string& shape, std::size_t count) {
  using orrery::gravity::Vector;
  std::vector<orrery::gravity::Body> bodies = orrery::gravity::plummer(count, 5).bodies;
  for (std::size_t i = 0; i < count; ++i) {
    orrery::Random random(9, i);
    auto& [mass, position, velocity] = bodies[i];
    if (shape == "disc") {
      const double radius = random.exponential() + random.exponential();
      const double angle = random.uniform(0, 2 * std::numbers::pi);
      position = {radius * std::cos(angle), radius * std::sin(angle), random.normal(0, 0.01)};
    } else if (shape == "clumps") {
      orrery::Random clump(10, random.below(30));
      const double size = std::pow(10, clump.uniform(-4, -1));
      position = position * size + Vector{clump.uniform(), clump.uniform(), clump.uniform()};
    } else if (shape == "filament") {
      position = position * 1e-3 + Vector{1, 0.7, 0.4} * random.uniform();
    } else if (shape == "outliers" && i % 50 == 0) {
      position = position * std::pow(10, random.uniform(1, 10));
    } else if (shape == "masses") {
      mass *= std::pow(10, random.uniform(-8, 0));
    } else if (shape == "binaries" && i % 10 == 1) {
      position = bodies[i - 1].position + position * 1e-9;
    } else if (shape == "cube") {
      position = {1000 + random.uniform(), random.uniform(), random.uniform()};
    } else if (shape == "shell") {
      position = position * ((i % 10 == 0 ? 0.3 : 1) / length(position));
    } else if (shape == "tracers" && i % 8 != 0) {
      mass = 0;
    }
  }
  return bodies;
}

}  // namespace test
