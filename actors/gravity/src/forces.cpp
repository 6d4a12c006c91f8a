#include <orrery/gravity/forces.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <orrery/gravity/tree.hpp>
#include <orrery/node.hpp>

#include "direct.hpp"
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

template <Law L>
void charge_for(double pairs) {
  constexpr double speed = emulated_flops * sizeof(double) / sizeof(typename L::Real);
  charge(Duration(pairs * L::flops_a_pair / speed));
}

/// Each block's bodies tour the others, so that every pair meets once, and their sums come home.
template <Law L>
Task<> meet_each_other(const Member& me, Party<L> party, const Gravity& gravity) {
  using Encounter = Meeting<typename L::Item, typename L::Sum>;
  const auto meet = [kernel = Kernel<L>{gravity.units.softening}](const Encounter& meeting) {
    const Party<L> own{meeting.own, meeting.own_sums};
    const Party<L> visitors{meeting.visitors, meeting.visitor_sums};
    if (meeting.at_home) {
      kernel.within(own);
    } else {
      kernel.between(own, visitors);
    }
    charge_for<L>(static_cast<double>(own.size() * visitors.size()) / (meeting.at_home ? 2 : 1));
  };
  if (me.size() > 1) return me.symmetric_visit(party.items, party.sums, meet, gravity.model.tour);
  meet({.own = party.items, .own_sums = party.sums, .visitors = party.items, .at_home = true});
  return {};
}

/// Each block's massive bodies tour the others' massless ones, which never meet each other.
template <Law L>
Task<> pull_massless(const Member& me, Party<L> massive, Party<L> massless,
                     const Gravity& gravity) {
  const auto see =
      [=, kernel = Kernel<L>{gravity.units.softening}](const Visitor<typename L::Item>& visitor) {
        std::vector<typename L::Sum> unused(visitor.items.size());
        const Party<L> sources{visitor.items, unused};
        // The second party lies across the lanes, and so should be the larger.
        const bool are_few = massless.size() < sources.size();
        kernel.between(are_few ? massless : sources, are_few ? sources : massless);
        charge_for<L>(static_cast<double>(sources.size() * massless.size()));
      };
  return me.visit(massive.items, see, gravity.model.tour);
}

/// The sum of each body, over all the others in the group.
template <Law L>
Task<std::vector<typename L::Sum>> sums_for(const Member& me, std::span<const Body> bodies,
                                            const Gravity& gravity) {
  std::vector<typename L::Item> items = items_of<L>(bodies, gravity);
  std::vector<typename L::Sum> sums(items.size());
  if (!gravity.has_massless) {
    const Party<L> all{items, sums};
    co_await meet_each_other(me, all, gravity);
    co_return sums;
  }

  const std::size_t count = items.size() - std::ranges::count(bodies, 0.0, &Body::mass);
  const auto for_each_place = [&](auto take) {
    std::array<std::size_t, 2> next{0, count};
    for (std::size_t i = 0; i < bodies.size(); ++i) take(i, next[bodies[i].mass == 0 ? 1 : 0]++);
  };
  std::vector<typename L::Item> sorted_items(items.size());
  std::vector<typename L::Sum> sorted_sums(items.size());
  for_each_place([&](std::size_t i, std::size_t place) { sorted_items[place] = items[i]; });
  const Party<L> sorted{sorted_items, sorted_sums};
  const Party<L> massive = sorted.part(0, count);
  const Party<L> massless = sorted.part(count, items.size() - count);
  co_await meet_each_other(me, massive, gravity);
  co_await pull_massless(me, massive, massless, gravity);
  for_each_place([&](std::size_t i, std::size_t place) { sums[i] = sorted_sums[place]; });
  co_return sums;
}

template <std::floating_point Real>
Task<> accelerations_in(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                        std::span<Field> result) {
  const double unit = gravity.units.speed * (gravity.units.speed / gravity.units.length);
  const auto sums = co_await sums_for<Acceleration<Real>>(me, bodies, gravity);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    result[i].acceleration = sums[i].template as<double>() * unit;
  }
}

template <std::floating_point Real>
Task<> pulls_in(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                std::span<Pull<double>> result) {
  const double rate = gravity.units.speed / gravity.units.length;
  const double unit = gravity.units.speed * rate;
  const auto sums = co_await sums_for<AccelerationAndJerk<Real>>(me, bodies, gravity);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    result[i] = {sums[i].acceleration.template as<double>() * unit,
                 sums[i].jerk.template as<double>() * (unit * rate), sums[i].urgency};
  }
}

Task<> pulls_without_jerk(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                          std::span<Pull<double>> result) {
  std::vector<Field> fields(bodies.size());
  Task<> summing = gravity.model.uses_tree() ? gravity.field(me, bodies, fields)
                                             : direct_accelerations(me, bodies, gravity, fields);
  co_await summing;
  for (std::size_t i = 0; i < fields.size(); ++i) result[i].acceleration = fields[i].acceleration;
}

Task<> direct_potentials(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                         std::span<Field> result) {
  const std::vector<double> depths = co_await sums_for<Depth>(me, bodies, gravity);
  for (std::size_t i = 0; i < depths.size(); ++i) {
    result[i].potential = -depths[i] * gravity.units.speed * gravity.units.speed;
  }
}

}  // namespace

Task<> direct_accelerations(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                            std::span<Field> result) {
  return gravity.model.precision == Precision::f64
             ? accelerations_in<double>(me, bodies, gravity, result)
             : accelerations_in<float>(me, bodies, gravity, result);
}

double potential_energy_of(std::span<const Body> bodies, std::span<const Field> fields) {
  double energy = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    energy += bodies[i].mass * fields[i].potential / 2;
  }
  return energy;
}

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
  units.softening = model.softening / units.length;
  units.mass = power_of_two_near(centre.mass);
  return {model, units, bodies.size(), std::ranges::count(bodies, 0.0, &Body::mass) > 0};
}

Task<> Gravity::pulls(const Member& me, std::span<const Body> bodies,
                      std::span<Pull<double>> result) const {
  if (model.integrator != Integrator::hermite && model.integrator != Integrator::block_hermite) {
    return pulls_without_jerk(me, bodies, *this, result);
  }
  return model.precision == Precision::f64 ? pulls_in<double>(me, bodies, *this, result)
                                           : pulls_in<float>(me, bodies, *this, result);
}

Task<> Gravity::field(const Member& me, std::span<const Body> bodies,
                      std::span<Field> result) const {
  if (model.uses_tree()) {
    Tree tree(*this);
    co_await tree.field(me, bodies, result);
  } else {
    co_await direct_accelerations(me, bodies, *this, result);
    co_await direct_potentials(me, bodies, *this, result);
  }
}

Task<double> Gravity::potential_energy(const Member& me, std::span<const Body> bodies) const {
  std::vector<Field> fields(bodies.size());
  Task<> summing =
      model.uses_tree() ? field(me, bodies, fields) : direct_potentials(me, bodies, *this, fields);
  co_await summing;
  co_return potential_energy_of(bodies, fields);
}

double Gravity::time_scale(double urgency) const {
  return units.length / units.speed / std::sqrt(std::sqrt(urgency));
}

}  // namespace orrery::gravity
