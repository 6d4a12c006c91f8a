#include <orrery/gravity/forces.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include <orrery/node.hpp>

#include "kernel.hpp"

namespace orrery::gravity {
namespace {

/// The speed of an emulated node, in doubles: about that of one core with AVX2.
constexpr double emulated_flops = 20e9;

double power_of_two_near(double value) {
  return std::isnormal(value) ? std::ldexp(1, std::ilogb(value)) : 1;
}

template <Law L>
std::vector<typename L::Item> items_of(std::span<const Body> bodies, const Gravity& gravity) {
  using Real = typename L::Real;
  const auto& units = gravity.units;
  const double per_length = 1 / units.length;
  const double per_speed = 1 / units.speed;
  const double per_mass = gravity.model.gravity * per_length * per_speed * per_speed;

  std::vector<typename L::Item> items(bodies.size());
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    items[i].position = ((bodies[i].position - units.origin) * per_length).as<Real>();
    items[i].mass = static_cast<Real>(bodies[i].mass * per_mass);
    if constexpr (requires { items[i].velocity; }) {
      items[i].velocity = (bodies[i].velocity * per_speed).as<Real>();
    }
  }
  return items;
}

/// Each block's bodies tour the others, so that every pair meets once, and their sums come home.
/// `take(i, sum)` is then given each.
template <Law L>
Task<> sum_over_pairs(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                      auto take) {
  using Encounter = Meeting<typename L::Item, typename L::Sum>;
  const Kernel<L> kernel{gravity.units.softening};
  const auto meet = [&kernel](const Encounter& meeting) {
    const Party<L> own{meeting.own, meeting.own_sums};
    const Party<L> visitors{meeting.visitors, meeting.visitor_sums};
    if (meeting.at_home) {
      kernel.within(own);
    } else {
      kernel.between(own, visitors);
    }
    const auto pairs =
        static_cast<double>(own.size() * visitors.size()) / (meeting.at_home ? 2 : 1);
    constexpr double speed = emulated_flops * sizeof(double) / sizeof(typename L::Real);
    charge(Duration(pairs * L::flops_a_pair / speed));
  };

  const std::vector<typename L::Item> items = items_of<L>(bodies, gravity);
  std::vector<typename L::Sum> sums(items.size());
  if (me.size() == 1) {
    meet({.own = items, .own_sums = sums, .visitors = items, .at_home = true});
  } else {
    co_await me.symmetric_visit(items, sums, meet, gravity.model.tour);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) take(i, sums[i]);
}

template <std::floating_point Real>
Task<> pulls_in(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                std::span<Pull<double>> result) {
  const double rate = gravity.units.speed / gravity.units.length;
  const double acceleration = gravity.units.speed * rate;
  if (gravity.model.integrator != Integrator::hermite) {
    return sum_over_pairs<Acceleration<Real>>(
        me, bodies, gravity, [=](std::size_t i, const BasicVector<Real>& sum) {
          result[i].acceleration = sum.template as<double>() * acceleration;
        });
  }
  return sum_over_pairs<AccelerationAndJerk<Real>>(
      me, bodies, gravity, [=](std::size_t i, const Pull<Real>& sum) {
        result[i] = {sum.acceleration.template as<double>() * acceleration,
                     sum.jerk.template as<double>() * (acceleration * rate), sum.urgency};
      });
}

}  // namespace

Gravity Gravity::of(std::span<const Body> bodies, const Model& model) {
  const Body centre = centre_of_mass(bodies);
  const bool floats = model.precision == Precision::f32;
  Units units;
  if (floats) units.origin = centre.position;

  double extent = model.softening;
  double fastest = 0;
  for (const Body& body : bodies) {
    extent = std::max(extent, length(body.position - units.origin));
    fastest = std::max(fastest, length(body.velocity));
  }
  units.length = power_of_two_near(extent);
  units.speed =
      power_of_two_near(std::max(fastest, std::sqrt(model.gravity * centre.mass / units.length)));

  // Two massless bodies may be at one place, where their force would be 0 times infinity. The
  // least distance that the kernel can hold makes it 0, and is lost in the rounding of any other.
  const bool may_coincide = std::ranges::count(bodies, 0.0, &Body::mass) > 1;
  const double least = floats ? 1e-12 : 1e-18;
  units.softening = std::max(model.softening / units.length, may_coincide ? least : 0);
  return {model, units};
}

Task<> Gravity::pulls(const Member& me, std::span<const Body> bodies,
                      std::span<Pull<double>> result) const {
  return model.precision == Precision::f64 ? pulls_in<double>(me, bodies, *this, result)
                                           : pulls_in<float>(me, bodies, *this, result);
}

Task<double> Gravity::potential_energy(const Member& me, std::span<const Body> bodies) const {
  double energy = 0;
  const auto take = [&](std::size_t i, double depth) {
    energy -= bodies[i].mass * (depth * units.speed * units.speed) / 2;
  };
  co_await sum_over_pairs<Depth>(me, bodies, *this, take);
  co_return energy;
}

double Gravity::time_scale(double urgency) const {
  return units.length / units.speed / std::sqrt(std::sqrt(urgency));
}

}  // namespace orrery::gravity
