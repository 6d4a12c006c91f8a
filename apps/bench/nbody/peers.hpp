#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include <orrery/gravity/body.hpp>

#include "harness/process.hpp"

namespace bench {

namespace gravity = orrery::gravity;

/// Every solver is given the bodies at rest, and this softening, which spares a peer's inner loop
/// the test for a body's own index.
constexpr double softening = 0.01;

/// A step so short that nothing moves, and velocities are the accelerations times the time.
constexpr double instant = 0x1p-60;

/// What one solver did.
struct Solution {
  double seconds = 0;  ///< For one step.
  std::vector<gravity::Vector> accelerations;

  /// From the velocities that `steps` instants have left.
  static Solution after(std::int64_t steps, double seconds, std::span<const gravity::Body> bodies) {
    const auto count = static_cast<double>(steps);
    Solution solution{.seconds = seconds / count};
    for (const gravity::Body& body : bodies) {
      solution.accelerations.push_back(body.velocity * (1 / (count * instant)));
    }
    return solution;
  }
};

/// The two usual spellings of m/r³, which a compiler treats differently.
enum class Spelling { divide, cube_inverse_root };

/// The plain loop over all ordered pairs, on separate arrays, as the compiler vectorises it.
template <std::floating_point Real>
Solution plain_loop(std::span<const gravity::Body> bodies, Spelling spelling);

/// Whole leapfrog steps, each pair once, as one would write them for a handful of bodies.
Solution plain_leapfrog(std::span<const gravity::Body> bodies, std::int64_t steps);

/// Operations a second in a loop of nothing but independent fused multiply-adds.
template <std::floating_point Real>
double peak_flops();

/// How a run has left the bodies.
struct Ending {
  double seconds = 0;
  std::vector<gravity::Body> bodies;
};

/// Runs a job of rebound_peer.py. REBOUND is built from its source for this processor on first use.
Ending rebound(std::span<const gravity::Body> bodies, const Command& job);

}  // namespace bench
