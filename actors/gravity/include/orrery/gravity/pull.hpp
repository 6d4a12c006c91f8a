#pragma once

#include <concepts>
#include <string_view>

#include <orrery/gravity/body.hpp>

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

/// The floating-point operations that give one pair of bodies their accelerations.
constexpr int acceleration_flops = 26;

/// The instruction set that the forces use on this processor, such as "AVX2".
std::string_view instruction_set();

}  // namespace orrery::gravity
