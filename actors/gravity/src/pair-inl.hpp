// The arithmetic of one pair of bodies, lane by lane. Highway includes this file once for each
// instruction set, toggling HWY_TARGET_TOGGLE in between.
#if defined(ORRERY_GRAVITY_PAIR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_GRAVITY_PAIR_INL
#undef ORRERY_GRAVITY_PAIR_INL
#else
#define ORRERY_GRAVITY_PAIR_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The fields of a law's item or sum, in the order of their declaration, as vectors.
template <class Struct, class D>
using Lanes = std::array<hn::Vec<D>, sizeof(Struct) / sizeof(hn::TFromD<D>)>;

constexpr std::size_t mass_field = 3;      // In an item, after the position.
constexpr std::size_t velocity_field = 4;  // In a `MovingMass`.
constexpr std::size_t jerk_field = 3;      // In a `Pull`, after the acceleration.
constexpr std::size_t urgency_field = 6;   // In a `Pull`.

template <class V, std::size_t N>
HWY_INLINE V squared_distance(const std::array<V, N>& a, const std::array<V, N>& b, V squared) {
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V gap = a[axis] - b[axis];
    squared = hn::MulAdd(gap, gap, squared);
  }
  return squared;
}

// Highway estimates 1/sqrt for floats only. AVX-512 can do it for doubles, and to 14 bits.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
constexpr bool avx512 = true;

HWY_INLINE hn::Vec512<double> estimate_inverse_root(hn::Vec512<double> squared) {
  return {_mm512_maskz_rsqrt14_pd(0xff, squared.raw)};
}
#else
constexpr bool avx512 = false;
#endif

/// 1/sqrt(squared) to 11 bits or more.
template <class V>
HWY_INLINE V estimate_inverse_root(V squared) {
  if constexpr (std::same_as<hn::TFromV<V>, float>) {
    return hn::ApproximateReciprocalSqrt(squared);
  } else {
    const hn::DFromV<V> d;
    const hn::Rebind<float, decltype(d)> floats;
    return hn::PromoteTo(d, hn::ApproximateReciprocalSqrt(hn::DemoteTo(floats, squared)));
  }
}

/// The binomial series of (1 - e)^(-3/2), highest power first, for the e that an estimate leaves.
/// The first term that is left out is folded into the others, and then costs under 1e-16.
template <std::floating_point Real>
constexpr auto correction = [] {
  if constexpr (std::same_as<Real, float>) {
    return std::array{1.5, 1.0};
  } else if constexpr (avx512) {
    constexpr double range2 = 0x1p-26;  // Of e².
    return std::array{35.0 / 16, 15.0 / 8 + 315.0 / 128 * range2 * 0.83, 1.5, 1.0};
  } else {
    constexpr double range2 = 7.4e-4 * 7.4e-4;
    constexpr double fifth = 693.0 / 256;
    return std::array{315.0 / 128, 35.0 / 16 + fifth * range2 * 5 / 4, 15.0 / 8,
                      1.5 - fifth * range2 * range2 * 5 / 16, 1.0};
  }
}();

/// What `refined_inverse_cube` must be multiplied by. To apply the leading coefficient to whole
/// sums saves each pair a multiplication.
template <std::floating_point Real>
constexpr auto refinement_gain = static_cast<Real>(correction<Real>[0]);

/// 1/r³ from r² and an estimate y of 1/r, as y³(1 - e)^(-3/2) with e = 1 - r²y².
template <class V>
HWY_INLINE V refined_inverse_cube(V squared, V y) {
  using Real = hn::TFromV<V>;
  constexpr auto series = correction<Real>;
  const auto all = [](double value)
                       HWY_ATTR { return hn::Set(hn::DFromV<V>(), static_cast<Real>(value)); };
  const V y2 = y * y;  // For doubles this is exact, since an estimate has 24 bits at most.
  if constexpr (series.size() == 2) {
    return y2 * y * hn::NegMulAdd(squared, y2, all(1 + series[1] / series[0]));
  } else {
    const V e = hn::NegMulAdd(squared, y2, all(1));
    V sum = e + all(series[1] / series[0]);
    HWY_UNROLL(3)
    for (std::size_t i = 2; i < series.size(); ++i) {
      sum = hn::MulAdd(sum, e, all(series[i] / series[0]));
    }
    return y2 * y * sum;
  }
}

/// `factor` is 1/r³ here, and 1/r for the other laws.
template <class Real, class V>
HWY_INLINE void add_pair(Acceleration<Real>, const std::array<V, 4>& a, const std::array<V, 4>& b,
                         V factor, std::array<V, 3>& on_a, std::array<V, 3>& on_b) {
  const V by_b = factor * b[mass_field];
  const V by_a = factor * a[mass_field];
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
    drift[axis] = b[velocity_field + axis] - a[velocity_field + axis];
    receding = hn::MulAdd(gap[axis], drift[axis], receding);
    speed2 = hn::MulAdd(drift[axis], drift[axis], speed2);
  }
  const V inverse2 = factor * factor;
  const V inverse3 = inverse2 * factor;
  const V by_b = inverse3 * b[mass_field];
  const V by_a = inverse3 * a[mass_field];
  const V fading = hn::Set(d, 3) * receding * inverse2;
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V change = hn::NegMulAdd(fading, gap[axis], drift[axis]);
    on_a[axis] = hn::MulAdd(by_b, gap[axis], on_a[axis]);
    on_b[axis] = hn::NegMulAdd(by_a, gap[axis], on_b[axis]);
    on_a[jerk_field + axis] = hn::MulAdd(by_b, change, on_a[jerk_field + axis]);
    on_b[jerk_field + axis] = hn::NegMulAdd(by_a, change, on_b[jerk_field + axis]);
  }
  // Two massless bodies have no encounter.
  const V falling = by_a + by_b;
  const V rate2 = hn::IfThenZeroElse(falling == hn::Zero(d), hn::MulAdd(speed2, inverse2, falling));
  on_a[urgency_field] = hn::MulAdd(rate2, rate2, on_a[urgency_field]);
  on_b[urgency_field] = hn::MulAdd(rate2, rate2, on_b[urgency_field]);
}

template <class V>
HWY_INLINE void add_pair(Depth, const std::array<V, 4>& a, const std::array<V, 4>& b, V factor,
                         std::array<V, 1>& on_a, std::array<V, 1>& on_b) {
  on_a[0] = hn::MulAdd(factor, b[mass_field], on_a[0]);
  on_b[0] = hn::MulAdd(factor, a[mass_field], on_b[0]);
}

}  // namespace orrery::gravity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
