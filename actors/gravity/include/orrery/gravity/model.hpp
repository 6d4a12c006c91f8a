#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include <orrery/graph/tour.hpp>

namespace orrery::gravity {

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
  double gravity = 1;    ///< G, in the units of the bodies.
  double softening = 0;  ///< Plummer's length.
  Integrator integrator = Integrator::leapfrog;
  Precision precision = Precision::f64;
  /// 0 lets the Hermite integrator choose each step. A negative step, or an end at a negative
  /// time, runs backwards.
  double dt = 0;
  double accuracy = 0.004;  ///< A chosen step, as a share of the shortest encounter's time scale.
  Clock end = at_step(0);
  /// The share by which the total energy may change before the run counts as ruined. It also limits
  /// the error of each step for the bodies that are too light to show in the total.
  double max_energy_error = 0.01;
  int blocks = 0;  ///< The actors that share the bodies; 0 stands for `default_blocks`.
  graph::Tour tour = graph::Tour::ring;

  bool runs_backwards() const { return dt < 0 || end.time < 0; }
};

/// Few enough that a meeting of two blocks outweighs its message, and enough to share out.
int default_blocks(std::size_t bodies);

/// Every two blocks meet at every step, so more than this many would take minutes to do nothing.
int most_blocks(int nodes);

}  // namespace orrery::gravity
