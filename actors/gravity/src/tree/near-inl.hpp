// The direct sums over a leaf's neighbours. Highway includes this file once for each instruction
// set.
#if defined(ORRERY_GRAVITY_NEAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_GRAVITY_NEAR_INL
#undef ORRERY_GRAVITY_NEAR_INL
#else
#define ORRERY_GRAVITY_NEAR_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "pair-inl.hpp"
#include "tree/series-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::tree::HWY_NAMESPACE {

namespace direct = gravity::HWY_NAMESPACE;

/// Consecutive bodies of a branch: one leaf, or several side by side.
struct Run {
  const Branch* branch = nullptr;
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  Vector position(std::size_t body) const {
    const auto& [x, y, z] = branch->positions;
    return {x[first + body], y[first + body], z[first + body]};
  }
  float mass(std::size_t body) const { return branch->masses[first + body]; }
};

/// The bodies of some leaves, side by side in floats, as seen from one place and at one scale.
class Crowd {
 public:
  void fill(std::span<const Run> runs, Vector origin, double scale) {
    size_ = 0;
    for (const Run& run : runs) size_ += run.count;
    if (stride_ < size_ + column_padding) {
      stride_ = (2 * size_) + column_padding;
      columns_.resize(4 * stride_);
    }
    const hn::CappedTag<double, most_children / 2> doubles;
    const hn::Rebind<float, decltype(doubles)> floats;
    const std::array<double, 3> from{origin.x, origin.y, origin.z};
    const std::array<float*, 4> to{columns_.data(), &columns_[stride_], &columns_[2 * stride_],
                                   &columns_[3 * stride_]};
    std::size_t next = 0;
    for (const Run& run : runs) {
      const std::size_t first = run.first;
      const std::size_t count = run.count;
      const auto& [x, y, z] = run.branch->positions;
      const std::array<const double*, 3> positions{&x[first], &y[first], &z[first]};
      const float* const masses = &run.branch->masses[first];
      for (std::size_t i = 0; i < count; i += hn::Lanes(doubles)) {
        HWY_UNROLL(3)
        for (std::size_t axis = 0; axis < 3; ++axis) {
          const auto gap = hn::LoadU(doubles, positions[axis] + i) - hn::Set(doubles, from[axis]);
          hn::StoreU(hn::DemoteTo(floats, gap * hn::Set(doubles, scale)), floats,
                     to[axis] + next + i);
        }
        hn::StoreU(hn::LoadU(floats, masses + i), floats, to[3] + next + i);
      }
      next += count;
    }
  }

  std::size_t size() const { return size_; }
  Triple packet(std::size_t first) const {
    return {hn::LoadU(D(), &columns_[first]), hn::LoadU(D(), &columns_[stride_ + first]),
            hn::LoadU(D(), &columns_[(2 * stride_) + first])};
  }

  /// The gravity of the crowd at some points, in its scale.
  struct Sums {
    Triple acceleration;
    V depth;
    V least;  ///< Of the squared distances.
  };

  /// The points are the crowd's own bodies from `self` on, which then do not pull on themselves;
  /// or else `self` is its size. A `Rough` pull is off by up to 0.1%, and a quarter cheaper.
  template <bool Rough>
  HWY_NOINLINE Sums pull_on(const Triple& points, std::size_t self, float softening2) const {
    Sums sums{{all(0), all(0), all(0)}, all(0), all(1)};
    const Triple own = points;
    const V soft = all(softening2);
    const std::size_t after_self = std::min(self + lanes, size_);
    for (std::size_t i = self; i < after_self; ++i) {
      const auto is_self = hn::Iota(D(), 0) == all(static_cast<float>(i - self));
      const V squared = hn::IfThenElse(is_self, all(1), squared_distance(own, i, soft));
      add(own, i, squared, hn::IfThenZeroElse(is_self, inverse_cube<Rough>(squared)), sums);
    }
    // As in the direct kernel, each turn runs three short stages, each on another body.
    for (const auto& [first, end] : {std::pair(std::size_t{0}, self), {after_self, size_}}) {
      V squared = squared_distance(own, first, soft);
      V factor = inverse_cube<Rough>(squared);
      V next = squared_distance(own, first + 1, soft);
      for (std::size_t i = first; i < end; ++i) {
        add(own, i, squared, factor, sums);
        squared = next;
        factor = inverse_cube<Rough>(squared);
        next = squared_distance(own, i + lookahead_, soft);
      }
    }
    if constexpr (estimates && !Rough) {
      sums.depth *= all(direct::refinement_gain<float>);
      for (V& along : sums.acceleration) along *= all(direct::refinement_gain<float>);
    }
    return sums;
  }

 private:
  /// Other processors' estimates of 1/r are too coarse.
  static constexpr bool estimates = HWY_ARCH_X86 && HWY_NATIVE_FMA;

  template <bool Rough>
  static HWY_INLINE V inverse_cube(V squared) {
    if constexpr (!estimates) return all(1) / (squared * hn::Sqrt(squared));
    const V estimate = direct::estimate_inverse_root(squared);
    if constexpr (Rough) return estimate * estimate * estimate;
    return direct::refined_inverse_cube(squared, estimate);
  }

  HWY_INLINE V field(std::size_t column, std::size_t body) const {
    return all(columns_[(column * stride_) + body]);
  }

  HWY_INLINE V squared_distance(const Triple& own, std::size_t body, V softening2) const {
    return direct::squared_distance(own, Triple{field(0, body), field(1, body), field(2, body)},
                                    softening2);
  }

  HWY_INLINE void add(const Triple& own, std::size_t body, V squared, V cube, Sums& sums) const {
    const V factor = cube * field(3, body);
    HWY_UNROLL(3)
    for (std::size_t axis = 0; axis < 3; ++axis) {
      sums.acceleration[axis] =
          hn::MulAdd(factor, field(axis, body) - own[axis], sums.acceleration[axis]);
    }
    sums.depth = hn::MulAdd(factor, squared, sums.depth);
    // As integers, which leaves the multipliers alone.
    const hn::RebindToSigned<D> bits;
    sums.least =
        hn::BitCast(D(), hn::Min(hn::BitCast(bits, sums.least), hn::BitCast(bits, squared)));
  }

  std::vector<float> columns_;  // x, y, z and mass.
  std::size_t stride_ = 0;
  std::size_t size_ = 0;
  // As a constant, it would have GCC keep loads from turn to turn, and run out of registers.
  std::size_t lookahead_ = 2;
};

/// The same in doubles and unscaled, for a body of `own` that is closer to another than floats
/// tell.
inline void add_exact_pull(const Run& own, std::size_t body, std::span<const Run> runs,
                           double softening, Result& result) {
  Vector acceleration;
  double depth = 0;
  for (const Run& run : runs) {
    for (std::size_t i = 0; i < run.count; ++i) {
      const bool is_self = run.branch == own.branch && run.first + i == own.first + body;
      if (run.mass(i) == 0 || is_self) continue;
      const Vector gap = run.position(i) - own.position(body);
      const double inverse2 = 1 / (dot(gap, gap) + (softening * softening));
      const double term = run.mass(i) * std::sqrt(inverse2);
      acceleration += gap * (term * inverse2);
      depth += term;
    }
  }
  result.acceleration += acceleration.as<float>();
  result.depth += static_cast<float>(depth);
}

}  // namespace orrery::gravity::tree::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
