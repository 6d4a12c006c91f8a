#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include <orrery/graph/tour.hpp>

#include "cli/nbody/body.hpp"

namespace nbody {

enum class Integrator { leapfrog, euler, hermite };

/// Of the forces. Positions and velocities are doubles in either case.
enum class Precision { f64, f32 };

struct Clock {
  std::int64_t step = 0;
  double time = 0;
};

/// A moment that is named by its step alone, or by its time alone.
constexpr Clock at_step(std::int64_t step) {
  return {step, std::numeric_limits<double>::infinity()};
}
constexpr Clock at_time(double time) { return {std::numeric_limits<std::int64_t>::max(), time}; }

/// What is computed, and how.
struct Model {
  double gravity = 1;
  double softening = 0;
  Integrator integrator = Integrator::leapfrog;
  Precision precision = Precision::f64;
  double dt = 0;            ///< 0 lets the Hermite integrator choose each step.
  double accuracy = 0.004;  ///< A chosen step, as a share of the shortest encounter's time scale.
  Clock end = at_step(0);
  int blocks = 1;
  orrery::graph::Tour tour = orrery::graph::Tour::ring;
};

/// The units in which the kernel sees the system, so that galaxies in metres fit in floats. They
/// are powers of two, and so change no bit of a result.
struct Units {
  Vector origin;  ///< Floats are measured from the middle of the system.
  double length = 1;
  double speed = 1;

  static Units for_system(std::span<const Body> bodies, const Model& model);
};

/// Few enough that a meeting of two blocks outweighs its message, and enough to share out.
int default_blocks(std::size_t bodies);

}  // namespace nbody
