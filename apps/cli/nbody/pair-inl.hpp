// The arithmetic of one pair of bodies, lane by lane. Highway includes this file once for each
// instruction set, toggling HWY_TARGET_TOGGLE in between.
#if defined(ORRERY_NBODY_PAIR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_NBODY_PAIR_INL
#undef ORRERY_NBODY_PAIR_INL
#else
#define ORRERY_NBODY_PAIR_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "cli/nbody/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace nbody::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The fields of a law's item or sum, in the order of their declaration, as vectors.
template <class Struct, class D>
using Lanes = std::array<hn::Vec<D>, sizeof(Struct) / sizeof(hn::TFromD<D>)>;

constexpr std::size_t mass = 3;      // In an item, after the position.
constexpr std::size_t velocity = 4;  // In a `MovingMass`.
constexpr std::size_t jerk = 3;      // In a `Pull`, after the acceleration.
constexpr std::size_t urgency = 6;   // In a `Pull`.

template <class V, std::size_t N>
HWY_INLINE V squared_distance(const std::array<V, N>& a, const std::array<V, N>& b, V squared) {
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V gap = a[axis] - b[axis];
    squared = hn::MulAdd(gap, gap, squared);
  }
  return squared;
}

/// 1/sqrt(squared) to 11 bits or more. Highway estimates it for floats only.
template <class D>
HWY_INLINE hn::Vec<D> estimate_inverse_root(D d, hn::Vec<D> squared) {
  if constexpr (std::same_as<hn::TFromD<D>, float>) {
    return hn::ApproximateReciprocalSqrt(squared);
  } else {
    const hn::Rebind<float, D> floats;
    return hn::PromoteTo(d, hn::ApproximateReciprocalSqrt(hn::DemoteTo(floats, squared)));
  }
}

/// What `refined_inverse_cube` must be multiplied by. It is applied to whole sums, not to pairs.
template <class Real>
constexpr Real refinement_gain = std::same_as<Real, float> ? 1.5 : 1;

/// 1/r³ from r² and an estimate y of 1/r, as y³(1 - e)^(-3/2) with e = 1 - r²y², |e| < 7.4e-4.
template <class D>
HWY_INLINE hn::Vec<D> refined_inverse_cube(D d, hn::Vec<D> squared, hn::Vec<D> y) {
  const auto y2 = y * y;
  if constexpr (std::same_as<hn::TFromD<D>, float>) {
    return y2 * y * hn::NegMulAdd(squared, y2, hn::Set(d, 5.0F / 3));  // (1 + 3e/2) / gain.
  } else {
    // An estimate has 24 bits, so y² is exact and e is rounded once. These are the binomial series
    // with its fifth-order term folded in by Chebyshev's economisation, which leaves under 4e-17.
    constexpr double range2 = 7.4e-4 * 7.4e-4;
    constexpr double fifth = 693.0 / 256;
    const auto e = hn::NegMulAdd(squared, y2, hn::Set(d, 1));
    auto series =
        hn::MulAdd(e, hn::Set(d, 315.0 / 128), hn::Set(d, 35.0 / 16 + fifth * range2 * 5 / 4));
    series = hn::MulAdd(series, e, hn::Set(d, 15.0 / 8));
    series = hn::MulAdd(series, e, hn::Set(d, 1.5 - fifth * range2 * range2 * 5 / 16));
    return y2 * y * hn::MulAdd(series, e, hn::Set(d, 1));
  }
}

/// `factor` is 1/r³ here, and 1/r for the other laws.
template <class Real, class V>
HWY_INLINE void add_pair(Acceleration<Real>, const std::array<V, 4>& a, const std::array<V, 4>& b,
                         V factor, std::array<V, 3>& on_a, std::array<V, 3>& on_b) {
  const V by_b = factor * b[mass];
  const V by_a = factor * a[mass];
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V gap = a[axis] - b[axis];  // In this order x86 subtracts straight from memory.
    on_a[axis] = hn::NegMulAdd(by_b, gap, on_a[axis]);
    on_b[axis] = hn::MulAdd(by_a, gap, on_b[axis]);
  }
}

template <class Real, class V>
HWY_INLINE void add_pair(AccelerationAndJerk<Real>, const std::array<V, 7>& a,
                         const std::array<V, 7>& b, V factor, std::array<V, 7>& on_a,
                         std::array<V, 7>& on_b) {
  const hn::DFromV<V> d;
  std::array<V, 3> gap;
  std::array<V, 3> drift;
  V receding = hn::Zero(d);
  V speed2 = hn::Zero(d);
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    gap[axis] = b[axis] - a[axis];
    drift[axis] = b[velocity + axis] - a[velocity + axis];
    receding = hn::MulAdd(gap[axis], drift[axis], receding);
    speed2 = hn::MulAdd(drift[axis], drift[axis], speed2);
  }
  const V inverse2 = factor * factor;
  const V inverse3 = inverse2 * factor;
  const V by_b = inverse3 * b[mass];
  const V by_a = inverse3 * a[mass];
  const V fading = hn::Set(d, 3) * receding * inverse2;
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V change = hn::NegMulAdd(fading, gap[axis], drift[axis]);
    on_a[axis] = hn::MulAdd(by_b, gap[axis], on_a[axis]);
    on_b[axis] = hn::NegMulAdd(by_a, gap[axis], on_b[axis]);
    on_a[jerk + axis] = hn::MulAdd(by_b, change, on_a[jerk + axis]);
    on_b[jerk + axis] = hn::NegMulAdd(by_a, change, on_b[jerk + axis]);
  }
  // Two massless bodies have no encounter.
  const V falling = by_a + by_b;
  const V rate2 = hn::IfThenZeroElse(falling == hn::Zero(d), hn::MulAdd(speed2, inverse2, falling));
  on_a[urgency] = hn::MulAdd(rate2, rate2, on_a[urgency]);
  on_b[urgency] = hn::MulAdd(rate2, rate2, on_b[urgency]);
}

template <class V>
HWY_INLINE void add_pair(Depth, const std::array<V, 4>& a, const std::array<V, 4>& b, V factor,
                         std::array<V, 1>& on_a, std::array<V, 1>& on_b) {
  on_a[0] = hn::MulAdd(factor, b[mass], on_a[0]);
  on_b[0] = hn::MulAdd(factor, a[mass], on_b[0]);
}

}  // namespace nbody::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
