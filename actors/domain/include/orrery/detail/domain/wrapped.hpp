#pragma once

#include <cmath>

namespace orrery::detail {

/// The image of a coordinate that is from 0 up to, but without, the period.
inline double wrapped(double value, double period) {
  if (value >= 0 && value < period) return value;
  value = std::fmod(value, period);
  if (value < 0) value += period;
  return value == period ? 0 : value;  // It was within rounding of the low face.
}

}  // namespace orrery::detail
