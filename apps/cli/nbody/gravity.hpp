#pragma once

#include <span>
#include <vector>

#include <orrery/member.hpp>

#include "cli/nbody/kernel.hpp"
#include "cli/nbody/model.hpp"

namespace nbody {

/// The field of all the bodies in a group, at those of one member. Every member makes each call.
struct Gravity {
  Model model;
  Units units;

  /// The accelerations, and for the Hermite integrator the rest of each `Pull` too. Its `urgency`
  /// stays in the kernel's units.
  orrery::Task<> pulls(const orrery::Member& me, std::span<const Body> bodies,
                       std::span<Pull<double>> result) const;

  /// These bodies' share of the potential energy.
  orrery::Task<double> potential_energy(const orrery::Member& me,
                                        std::span<const Body> bodies) const;

  /// The time over which encounters of some urgency unfold.
  double time_scale(double urgency) const;
};

}  // namespace nbody
