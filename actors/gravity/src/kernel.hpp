#pragma once

#include <concepts>
#include <span>

#include <orrery/gravity/pull.hpp>

// The sums over pairs of bodies, in SIMD. Each law says what it needs to know of a body (its
// `Item`) and what it adds up for it (its `Sum`), with G = 1. Distances must stay between 1e-18 and
// 1e18, which `Units` sees to.
namespace orrery::gravity {

/// As a softening, it lets points coincide, and is lost in the rounding of any other distance.
constexpr double least_distance = 1e-18;

template <std::floating_point Real>
struct PointMass {
  BasicVector<Real> position;
  Real mass = 0;
};

template <std::floating_point Real>
struct MovingMass {
  BasicVector<Real> position;
  Real mass = 0;
  BasicVector<Real> velocity;
};

template <std::floating_point T>
struct Acceleration {
  using Real = T;
  using Item = PointMass<Real>;
  using Sum = BasicVector<Real>;
  static constexpr int flops_a_pair = acceleration_flops;
};

template <std::floating_point T>
struct AccelerationAndJerk {
  using Real = T;
  using Item = MovingMass<Real>;
  using Sum = Pull<Real>;
  static constexpr int flops_a_pair = 69;
};

/// The sum of m/r, which is minus the potential.
struct Depth {
  using Real = double;
  using Item = PointMass<double>;
  using Sum = double;
  static constexpr int flops_a_pair = 15;
};

template <class L>
concept Law = std::floating_point<typename L::Real> &&
              requires(typename L::Item item, typename L::Sum sum) { item.mass, sum += sum; };

/// Some bodies, and one sum for each.
template <Law L>
struct Party {
  std::span<const typename L::Item> items;
  std::span<typename L::Sum> sums;

  std::size_t size() const { return items.size(); }
  Party part(std::size_t first, std::size_t count) const {
    return {items.subspan(first, count), sums.subspan(first, count)};
  }
};

/// Adds the terms of each pair to both of its bodies' sums. The bits depend on the arguments and
/// the instruction set, and not on how many workers share the work.
template <Law L>
struct Kernel {
  double softening = 0;

  void between(Party<L> own, Party<L> visitors) const;
  void within(Party<L> party) const;
};

}  // namespace orrery::gravity
