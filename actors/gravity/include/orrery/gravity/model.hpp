#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include <orrery/graph/tour.hpp>
#include <orrery/gravity/added_force.hpp>

namespace orrery::gravity {

enum class Integrator {
  leapfrog,
  euler,
  hermite,
  block_hermite,   ///< Each body takes steps of its own length. For clusters.
  wisdom_holman,   ///< Kepler orbits and kicks. For planets that keep apart.
  gauss_legendre,  ///< Of order 16, and exact to rounding. For a few massive bodies.
};

/// As the command line spells it, such as "wisdom-holman".
std::string_view name_of(Integrator integrator);

/// How the forces are summed. The tree goes with `leapfrog` and `euler`.
enum class Method { direct, tree };

/// The tree's floats cannot promise less. Asked for that, it leaves the work to direct sums.
constexpr double least_tree_error = 1e-5;

/// Of the direct forces. Positions and velocities are doubles in either case.
enum class Precision { f64, f32 };

struct Clock {
  /// Whether it has reached the step or the time of `goal`, in either direction of time.
  bool has_passed(Clock goal) const {
    return step >= goal.step || std::abs(time) >= std::abs(goal.time);
  }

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
  /// 0 lets the integrator choose, which `leapfrog` and `euler` can only with the tree and some
  /// softening. For `block_hermite` it is the longest step. A negative step, or an end at a
  /// negative time, runs backwards.
  double dt = 0;
  double accuracy = 0.004;  ///< A Hermite step, as a share of an encounter's time scale.
  Clock end = at_step(0);
  /// The share by which the total energy may change before the run counts as ruined. It also limits
  /// the error of each step for the bodies that are too light to show in the total.
  double max_energy_error = 0.01;
  int blocks = 0;  ///< The actors that share the bodies; 0 stands for `default_blocks`.
  graph::Tour tour = graph::Tour::ring;
  Method method = Method::direct;
  /// For the tree: the 99th percentile of the relative error of an acceleration.
  double force_error = 5e-3;
  /// With one, the energy may change, and so cannot ruin a run. The Hermite integrators take none.
  AddedForce added_force;

  bool runs_backwards() const { return dt < 0 || end.time < 0; }
  bool uses_tree() const { return method == Method::tree && force_error >= least_tree_error; }
};

/// `model` with an integrator, and steps, that give a right answer for these bodies.
Model with_best_integrator(std::span<const Body> bodies, Model model);

/// `model` as a simulation runs it: with its blocks, the sign of its step, and the step of
/// `wisdom_holman` filled in. Throws `std::invalid_argument` for what makes no sense.
Model settled(std::span<const Body> bodies, Model model);

/// Few enough that a meeting of two blocks outweighs its message, and enough to share out.
int default_blocks(std::size_t bodies);

/// Every two blocks meet at every step, so more than this many would take minutes to do nothing.
int most_blocks(int nodes);

}  // namespace orrery::gravity
