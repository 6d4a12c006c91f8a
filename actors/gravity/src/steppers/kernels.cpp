#include "steppers/kernels.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "targets.hpp"

#define HWY_DISABLED_TARGETS (ORRERY_NEVER_TARGETED | ORRERY_TOO_WIDE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "steppers/kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it includes this file again.
#include <hwy/highway.h>

#include "steppers/kepler-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::HWY_NAMESPACE {

void predict_tracks(Columns& tracks, std::size_t first, std::size_t count, double now,
                    double tick_length) {
  for (std::size_t i = first; i < first + count; i += lanes) {
    const V dt = (all(now) - load(tracks[Tracks::tick] + i)) * all(tick_length);
    const V half = dt * all(0.5);
    const V third = dt * all(1.0 / 3);
    HWY_UNROLL(3)
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const V velocity = load(tracks[Tracks::velocity + axis] + i);
      const V acceleration = load(tracks[Tracks::acceleration + axis] + i);
      const V jerk = load(tracks[Tracks::jerk + axis] + i);
      const V mean = hn::MulAdd(hn::MulAdd(jerk, third, acceleration), half, velocity);
      store(hn::MulAdd(mean, dt, load(tracks[Tracks::position + axis] + i)), tracks[axis] + i);
      store(hn::MulAdd(hn::MulAdd(jerk, half, acceleration), dt, velocity),
            tracks[Tracks::mass + 1 + axis] + i);
    }
  }
}

Pull<double> pull_of_tracks(const Columns& tracks, const MovingMass<double>& body, std::size_t self,
                            std::size_t count, double softening) {
  constexpr std::size_t fields = 7;
  const auto numbers = std::bit_cast<std::array<double, fields>>(body);
  std::array<V, fields> own;
  std::array<V, fields> sums;
  for (std::size_t field = 0; field < fields; ++field) {
    own[field] = all(numbers[field]);
    sums[field] = all(0);
  }
  for (std::size_t i = 0; i < count; i += lanes) {
    std::array<V, fields> other;
    HWY_UNROLL(7)
    for (std::size_t field = 0; field < fields; ++field) other[field] = load(tracks[field] + i);
    V factor = all(1) / hn::Sqrt(squared_distance(own, other, all(softening * softening)));
    if (self - i < lanes) {
      factor = hn::IfThenZeroElse(hn::Iota(D(), 0) == all(static_cast<double>(self - i)), factor);
    }
    if (count - i < lanes) factor = hn::IfThenElseZero(hn::FirstN(D(), count - i), factor);
    std::array<V, fields> unused = sums;
    add_pair(AccelerationAndJerk<double>(), own, other, factor, sums, unused);
  }
  std::array<double, fields> totals;
  for (std::size_t field = 0; field < fields; ++field) {
    totals[field] = hn::GetLane(hn::SumOfLanes(D(), sums[field]));
  }
  return std::bit_cast<Pull<double>>(totals);
}

HWY_INLINE void combine_into(const StageMatrix& matrix, const StageVectors& vectors,
                             const StageVectors& base, StageVectors& result) {
  for (std::size_t stage = 0; stage < stage_count; stage += lanes) {
    Triple sum{all(0), all(0), all(0)};
    for (std::size_t from = 0; from < stage_count; ++from) {
      const V weight = load(&matrix[from][stage]);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sum[axis] = hn::MulAdd(weight, all(vectors[axis][from]), sum[axis]);
      }
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      store(sum[axis] + load(&base[axis][stage]), &result[axis][stage]);
    }
  }
}

StageVectors combine_stages(const StageMatrix& matrix, const StageVectors& vectors,
                            const StageVectors& base) {
  StageVectors result;
  combine_into(matrix, vectors, base, result);
  return result;
}

/// Adds the pull of `other` to `own`, and gives the gap over its cube.
HWY_INLINE Triple pull_at_stage(StagedBody& own, const StagedBody& other, std::size_t stage,
                                V softening2) {
  Triple gap = all(other.start.position - own.start.position);
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    gap[axis] += load(&other.offset[axis][stage]) - load(&own.offset[axis][stage]);
  }
  const V squared = inner(gap, gap) + softening2;
  const V factor = all(1) / (squared * hn::Sqrt(squared));
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    gap[axis] *= factor;
    double* const force = &own.force[axis][stage];
    store(hn::MulAdd(gap[axis], all(other.start.mass), load(force)), force);
  }
  return gap;
}

void iterate(std::span<StagedBody> bodies, std::span<const StagedBody> sources,
             const StageMatrix& falling, double softening) {
  for (StagedBody& body : bodies) {
    combine_into(falling, body.force, body.coasting, body.offset);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (std::size_t stage = 0; stage < stage_count; stage += lanes) {
        store(load(&body.force[axis][stage]), &body.earlier[axis][stage]);
        store(all(0), &body.force[axis][stage]);
      }
    }
  }
  const V softening2 = all(softening * softening);
  const bool is_mutual = bodies.data() == sources.data() && !sources.empty();
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (std::size_t j = 0; j < (is_mutual ? i : sources.size()); ++j) {
      for (std::size_t stage = 0; stage < stage_count; stage += lanes) {
        const Triple pull = pull_at_stage(bodies[i], sources[j], stage, softening2);
        if (!is_mutual) continue;
        for (std::size_t axis = 0; axis < 3; ++axis) {
          double* const force = &bodies[j].force[axis][stage];
          store(hn::NegMulAdd(pull[axis], all(bodies[i].start.mass), load(force)), force);
        }
      }
    }
  }
}

double change_of(std::span<const StagedBody> bodies) {
  V most = all(0);
  for (const StagedBody& body : bodies) {
    if (body.strength == 0) continue;
    V own = all(0);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (std::size_t stage = 0; stage < stage_count; stage += lanes) {
        const V change = load(&body.force[axis][stage]) - load(&body.earlier[axis][stage]);
        own = hn::Max(own, hn::Abs(change));
      }
    }
    most = hn::Max(most, own * all(1 / body.strength));
  }
  return hn::GetLane(hn::MaxOfLanes(D(), most));
}

}  // namespace orrery::gravity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery::gravity {

HWY_EXPORT(predict_tracks);
HWY_EXPORT(pull_of_tracks);
HWY_EXPORT(drift_orbits);
HWY_EXPORT(find_orbit_kicks);
HWY_EXPORT(apply_orbit_kicks);
HWY_EXPORT(combine_stages);
HWY_EXPORT(iterate);
HWY_EXPORT(change_of);

void Tracks::predict(std::size_t first, std::size_t count, double now, double tick_length) {
  HWY_DYNAMIC_DISPATCH(predict_tracks)(all_, first, count, now, tick_length);
}

Pull<double> Tracks::pull_on(const MovingMass<double>& body, std::size_t self, std::size_t count,
                             double softening) const {
  return HWY_DYNAMIC_DISPATCH(pull_of_tracks)(all_, body, self, count, softening);
}

void Orbits::drift(double dt) { HWY_DYNAMIC_DISPATCH(drift_orbits)(*this, dt); }

void Orbits::find_kicks(Column at, std::span<const PointMass<double>> sources, Vector frame) {
  HWY_DYNAMIC_DISPATCH(find_orbit_kicks)(*this, at, sources, frame);
}

bool Orbits::apply_kicks(double dt, double share) {
  return HWY_DYNAMIC_DISPATCH(apply_orbit_kicks)(*this, dt, share);
}

StageVectors combine(const StageMatrix& matrix, const StageVectors& vectors,
                     const StageVectors& base) {
  return HWY_DYNAMIC_DISPATCH(combine_stages)(matrix, vectors, base);
}

void iterate_stages(std::span<StagedBody> bodies, std::span<const StagedBody> sources,
                    const StageMatrix& falling, double softening) {
  HWY_DYNAMIC_DISPATCH(iterate)(bodies, sources, falling, softening);
}

double change_of_forces(std::span<const StagedBody> bodies) {
  return HWY_DYNAMIC_DISPATCH(change_of)(bodies);
}

// The time rises with the anomaly, so Newton's method is kept within a bracket that it narrows.
void drift_slowly(Vector& position, Vector& velocity, double attraction, double dt) {
  using Wide = long double;
  const Wide r0 = std::sqrt(static_cast<Wide>(dot(position, position)));
  const Wide eta = dot(position, velocity);
  const Wide beta = (2 * attraction / r0) - dot(velocity, velocity);
  const Wide zeta = attraction - (beta * r0);
  Wide g1 = 0;
  Wide g2 = 0;
  Wide g3 = 0;
  Wide r = r0;
  const auto miss_at = [&](Wide x) {
    // The series for a small share of the anomaly, which is then doubled back.
    int halvings = 0;
    Wide part = x;
    for (; std::abs(beta * part * part) > 0.01L && halvings < 100; ++halvings) part /= 2;
    g2 = g3 = 1;
    for (int k = 5; k > 0; --k) {
      g2 = 1 - (g2 * beta * part * part / (((2 * k) + 1) * ((2 * k) + 2)));
      g3 = 1 - (g3 * beta * part * part / (((2 * k) + 2) * ((2 * k) + 3)));
    }
    g2 *= part * part / 2;
    g3 *= part * part * part / 6;
    for (g1 = part - (beta * g3); halvings > 0; --halvings) {
      const Wide g0 = 1 - (beta * g2);
      g3 = 2 * (g3 + (g1 * g2));
      g2 = 2 * g1 * g1;
      g1 *= 2 * g0;
    }
    r = r0 + (eta * g1) + (zeta * g2);
    return (r0 * x) + (eta * g2) + (zeta * g3) - dt;
  };

  Wide under = 0;
  Wide over = std::copysign(HUGE_VALL, dt);
  Wide x = dt / r0;
  Wide last_move = HUGE_VALL;
  for (int round = 0; round < 200; ++round) {
    const Wide miss = miss_at(x);
    (miss * dt < 0 ? under : over) = x;
    Wide next = x - (miss / r);
    if (!std::isfinite(x) || std::abs(next - x) <= 1e-17L * std::abs(x)) break;
    const bool is_sound = (next - under) * (over - next) > 0 && std::abs(next - x) < last_move / 2;
    if (!is_sound) next = std::isinf(over) ? 2 * x : (under + over) / 2;
    if (next == x) break;
    last_move = std::abs(next - std::exchange(x, next));
  }
  const BasicVector<Wide> p = position.as<Wide>();
  const BasicVector<Wide> v = velocity.as<Wide>();
  position = (p + (v * ((r0 * g1) + (eta * g2)) - p * (attraction * g2 / r0))).as<double>();
  velocity = (v - (v * g2 + p * (g1 / r0)) * (attraction / r)).as<double>();
}

}  // namespace orrery::gravity
#endif
