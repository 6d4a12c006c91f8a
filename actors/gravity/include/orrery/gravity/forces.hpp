#pragma once

#include <cstddef>
#include <span>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/model.hpp>
#include <orrery/gravity/pull.hpp>
#include <orrery/member.hpp>

namespace orrery::gravity {

/// The field of all the bodies in a group, at those of one member. Every member makes each call.
/// An integrator of your own needs nothing else.
struct Gravity {
  /// How the kernel sees the system, so that galaxies in metres fit in floats. The units are powers
  /// of two, and so change no bit of a result.
  struct Units {
    Vector origin;  ///< Floats are measured from the middle of the system.
    double length = 1;
    double speed = 1;
    double softening = 0;  ///< In lengths.
    double mass = 1;       ///< For the tree.
  };

  /// `bodies` are those of the whole system, as it starts. The result can be sent to the members.
  static Gravity of(std::span<const Body> bodies, const Model& model);

  /// The accelerations, and for the Hermite integrators the rest of each `Pull` too. Its `urgency`
  /// stays in the kernel's units. For step after step with the tree, a `Tree` is better.
  Task<> pulls(const Member& me, std::span<const Body> bodies,
               std::span<Pull<double>> result) const;

  /// The accelerations and the potentials.
  Task<> field(const Member& me, std::span<const Body> bodies, std::span<Field> result) const;

  /// These bodies' share of the potential energy.
  Task<double> potential_energy(const Member& me, std::span<const Body> bodies) const;

  /// The time over which encounters of some urgency unfold.
  double time_scale(double urgency) const;

  Model model;
  Units units;
  std::size_t body_count = 0;
  bool has_massless = false;
};

}  // namespace orrery::gravity
