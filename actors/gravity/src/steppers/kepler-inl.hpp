// Kepler orbits and their kicks, with a body in each lane. Highway includes this file once for each
// instruction set.
#if defined(ORRERY_GRAVITY_KEPLER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_GRAVITY_KEPLER_INL
#undef ORRERY_GRAVITY_KEPLER_INL
#else
#define ORRERY_GRAVITY_KEPLER_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "pair-inl.hpp"
#include "steppers/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::HWY_NAMESPACE {

using D = hn::CappedTag<double, 4>;
using V = hn::Vec<D>;
using Triple = std::array<V, 3>;
constexpr std::size_t lanes = hn::MaxLanes(D());

HWY_INLINE V all(double value) { return hn::Set(D(), value); }
HWY_INLINE Triple all(Vector value) { return {all(value.x), all(value.y), all(value.z)}; }
HWY_INLINE V load(const double* numbers) { return hn::LoadU(D(), numbers); }
HWY_INLINE void store(V vector, double* numbers) { hn::StoreU(vector, D(), numbers); }

HWY_INLINE Triple load(const Columns& columns, std::size_t field, std::size_t i) {
  return {load(columns[field] + i), load(columns[field + 1] + i), load(columns[field + 2] + i)};
}

HWY_INLINE V inner(const Triple& a, const Triple& b) {
  return hn::MulAdd(a[0], b[0], hn::MulAdd(a[1], b[1], a[2] * b[2]));
}

/// Stumpff's function c_N, to rounding for |z| up to 1. Pairs of terms keep the chain short.
template <int N>
HWY_INLINE V stumpff(V z) {
  constexpr auto series = [] {
    std::array<double, 9> terms{};
    long double term = N == 2 ? 0.5L : 1.0L / 6;
    for (int k = 0; k < 9; ++k) {
      terms[k] = static_cast<double>(term);
      term /= -(N + (2 * k) + 1) * (N + (2 * k) + 2);
    }
    return terms;
  }();
  std::array<V, 4> pairs;
  HWY_UNROLL(4)
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    pairs[k] = hn::MulAdd(z, all(series[(2 * k) + 2]), all(series[(2 * k) + 1]));
  }
  const V z2 = z * z;
  const V tail =
      hn::MulAdd(z2 * z2, hn::MulAdd(z2, pairs[3], pairs[2]), hn::MulAdd(z2, pairs[1], pairs[0]));
  return hn::MulAdd(z, tail, all(series[0]));
}

/// Kepler's equation in the universal anomaly x: r₀ x + η G₂ + ζ G₃ = dt, with Gₙ = xⁿ cₙ(β x²).
struct Kepler {
  V r0, per_r0, eta, beta, zeta;
  V x;
  V correction;  ///< The last that was made to x.
  V g1, g2, g3;  ///< Before it.

  HWY_INLINE void begin(const Triple& position, const Triple& velocity, V attraction, V dt) {
    r0 = hn::Sqrt(inner(position, position));
    per_r0 = all(1) / r0;
    eta = inner(position, velocity);
    beta = hn::MulSub(attraction + attraction, per_r0, inner(velocity, velocity));
    zeta = hn::NegMulAdd(beta, r0, attraction);
    // The equation's series, turned round to the third order.
    const V u = dt * per_r0;
    const V a = all(0.5) * eta * per_r0;
    const V b = hn::MulSub(a + a, a, all(1.0 / 6) * zeta * per_r0);
    x = hn::MulAdd(u * u, hn::MulSub(b, u, a), u);
  }

  /// One of Halley's steps, which triples the digits.
  HWY_INLINE void refine(V dt) {
    const V x2 = x * x;
    const V z = beta * x2;
    g2 = x2 * stumpff<2>(z);
    g3 = x2 * x * stumpff<3>(z);
    g1 = hn::NegMulAdd(beta, g3, x);
    const V miss = hn::MulAdd(eta, g2, hn::MulAdd(zeta, g3, hn::MulSub(r0, x, dt)));
    const V slope = hn::MulAdd(eta, g1, hn::MulAdd(zeta, g2, r0));
    const V bend = hn::MulAdd(eta, hn::NegMulAdd(beta, g2, all(1)), zeta * g1);
    correction = miss * slope / hn::MulSub(all(0.5) * miss, bend, slope * slope);
    x += correction;
  }

  /// Whether the next correction, and the cube of this one, are lost in rounding.
  HWY_INLINE auto is_solved() const {
    return hn::And(hn::Abs(correction) <= all(3e-7) * hn::Abs(x), hn::Abs(beta * x * x) < all(1));
  }
};

inline void drift_orbits(Orbits& orbits, double time) {
  // A packet's chain of operations is too long to overlap with the next, so a strip of packets
  // takes each stage in turn.
  constexpr std::size_t strip = 8;
  constexpr int most_rounds = 5;
  const V dt = all(time);
  for (std::size_t first = 0; first < orbits.size(); first += strip * lanes) {
    const std::size_t packets = std::min(strip, (orbits.size() - first + lanes - 1) / lanes);
    std::array<Kepler, strip> equations;
    for (std::size_t k = 0, i = first; k < packets; ++k, i += lanes) {
      equations[k].begin(load(orbits, Orbits::position, i), load(orbits, Orbits::velocity, i),
                         load(orbits[Orbits::attraction] + i), dt);
    }
    const auto unsolved = [&](std::size_t k) HWY_ATTR {
      return hn::AndNot(equations[k].is_solved(),
                        hn::FirstN(D(), orbits.size() - first - (k * lanes)));
    };
    for (int round = 0; round < most_rounds; ++round) {
      bool has_worked = false;
      for (std::size_t k = 0; k < packets; ++k) {
        if (round >= 2 && hn::AllFalse(D(), unsolved(k))) continue;
        equations[k].refine(dt);
        has_worked = true;
      }
      if (!has_worked) break;
    }

    for (std::size_t k = 0, i = first; k < packets; ++k, i += lanes) {
      const auto& [r0, per_r0, eta, beta, zeta, x, step, old_g1, old_g2, old_g3] = equations[k];
      const V half = all(0.5) * step;
      const V g0 = hn::NegMulAdd(beta, old_g2, all(1));
      const V g1 = hn::MulAdd(step, hn::NegMulAdd(half * beta, old_g1, g0), old_g1);
      const V g2 = hn::MulAdd(step, hn::MulAdd(half, g0, old_g1), old_g2);
      const V g3 = hn::MulAdd(step, hn::MulAdd(half, old_g1, old_g2), old_g3);
      const V attraction = load(orbits[Orbits::attraction] + i);
      const V over_r = attraction / hn::MulAdd(eta, g1, hn::MulAdd(zeta, g2, r0));
      // Gauss's f and g, and their rates, as changes, so that rounding has no bias.
      const V f = attraction * g2 * per_r0;
      const V g = hn::NegMulAdd(attraction, g3, dt);
      const V f_rate = over_r * g1 * per_r0;
      const V g_rate = over_r * g2;
      const auto left = unsolved(k);
      HWY_UNROLL(3)
      for (std::size_t axis = 0; axis < 3; ++axis) {
        double* const position = orbits[Orbits::position + axis] + i;
        double* const velocity = orbits[Orbits::velocity + axis] + i;
        const V p = load(position);
        const V v = load(velocity);
        store(p + hn::IfThenZeroElse(left, hn::MulSub(g, v, f * p)), position);
        store(v - hn::IfThenZeroElse(left, hn::MulAdd(g_rate, v, f_rate * p)), velocity);
      }
      if (hn::AllFalse(D(), left)) continue;

      std::array<double, lanes> is_left;
      store(hn::IfThenElseZero(left, all(1)), is_left.data());
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (is_left[lane] == 0) continue;
        Vector position = orbits.get(Orbits::position, i + lane);
        Vector velocity = orbits.get(Orbits::velocity, i + lane);
        drift_slowly(position, velocity, orbits[Orbits::attraction][i + lane], time);
        orbits.set(Orbits::position, i + lane, position);
        orbits.set(Orbits::velocity, i + lane, velocity);
      }
    }
  }
}

inline void find_orbit_kicks(Orbits& orbits, Orbits::Column at,
                             std::span<const PointMass<double>> sources, Vector frame) {
  for (std::size_t i = 0; i < orbits.size(); i += lanes) {
    const Triple offset = load(orbits, Orbits::position, i);
    const V r2 = inner(offset, offset);
    const V central = load(orbits[Orbits::attraction] + i) / (r2 * hn::Sqrt(r2));
    store(central, orbits[Orbits::tide] + i);
    Triple sum;
    HWY_UNROLL(3)
    for (std::size_t axis = 0; axis < 3; ++axis) {
      sum[axis] = hn::MulSub(central, offset[axis], all(frame[axis]));
    }
    const Triple place = load(orbits, at, i);
    for (const PointMass<double>& source : sources) {
      const Triple there = all(source.position);
      const V squared = squared_distance(there, place, all(0));
      const V factor =
          hn::IfThenZeroElse(squared == all(0), all(source.mass) / (squared * hn::Sqrt(squared)));
      HWY_UNROLL(3)
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sum[axis] = hn::MulAdd(factor, there[axis] - place[axis], sum[axis]);
      }
    }
    HWY_UNROLL(3)
    for (std::size_t axis = 0; axis < 3; ++axis) store(sum[axis], orbits[Orbits::kick + axis] + i);
  }
}

inline bool apply_orbit_kicks(Orbits& orbits, double dt, double share) {
  auto rough = hn::FirstN(D(), 0);
  for (std::size_t i = 0; i < orbits.size(); i += lanes) {
    const Triple kick = load(orbits, Orbits::kick, i);
    const Triple velocity = load(orbits, Orbits::velocity, i);
    const V change2 = squared_distance(kick, load(orbits, Orbits::last_kick, i), all(0));
    const auto is_rough = all(share * share) * inner(velocity, velocity) < change2 * all(dt * dt);
    rough = hn::Or(rough, hn::And(is_rough, hn::FirstN(D(), orbits.size() - i)));
    HWY_UNROLL(3)
    for (std::size_t axis = 0; axis < 3; ++axis) {
      store(hn::MulAdd(kick[axis], all(dt), velocity[axis]), orbits[Orbits::velocity + axis] + i);
    }
  }
  return !hn::AllFalse(D(), rough);
}

}  // namespace orrery::gravity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
