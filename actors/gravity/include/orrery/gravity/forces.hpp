#pragma once

#include <concepts>
#include <span>
#include <string_view>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/model.hpp>
#include <orrery/member.hpp>

namespace orrery::gravity {

/// What all the others do to one body.
template <std::floating_point Real>
struct Pull {
  BasicVector<Real> acceleration;
  BasicVector<Real> jerk;
  /// How fast the body's encounters unfold: the sum of (v²/r² + (m + m')/r³)², a rate to the 4th.
  Real urgency = 0;

  Pull& operator+=(const Pull& other) {
    return *this = {acceleration + other.acceleration, jerk + other.jerk, urgency + other.urgency};
  }
};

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
  };

  /// `bodies` are those of the whole system, as it starts. The result can be sent to the members.
  static Gravity of(std::span<const Body> bodies, const Model& model);

  /// The accelerations, and for the Hermite integrator the rest of each `Pull` too. Its `urgency`
  /// stays in the kernel's units.
  Task<> pulls(const Member& me, std::span<const Body> bodies,
               std::span<Pull<double>> result) const;

  /// These bodies' share of the potential energy.
  Task<double> potential_energy(const Member& me, std::span<const Body> bodies) const;

  /// The time over which encounters of some urgency unfold.
  double time_scale(double urgency) const;

  Model model;
  Units units;
};

/// The floating-point operations that give one pair of bodies their accelerations.
constexpr int acceleration_flops = 26;

/// The instruction set that the forces use on this processor, such as "AVX2".
std::string_view instruction_set();

}  // namespace orrery::gravity
