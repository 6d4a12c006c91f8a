#include <hwy/targets.h>

#include <numbers>

#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

#include "gravity/runs.hpp"
#include "kernel.hpp"
#include "support/catch.hpp"

namespace {

namespace gravity = orrery::gravity;

using gravity::Body;
using gravity::Vector;
using test::simulate;
using Wide = gravity::BasicVector<long double>;

/// A body's sums, and the sums of their terms' sizes, against which rounding is measured.
struct Truth {
  Wide acceleration;
  Wide jerk;
  long double depth = 0;
  long double urgency = 0;
  long double acceleration_size = 0;
  long double jerk_size = 0;
};

long double dot(Wide a, Wide b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

std::vector<Truth> double_loop(const std::vector<Body>& bodies, double softening) {
  std::vector<Truth> truths(bodies.size());
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (std::size_t j = 0; j < bodies.size(); ++j) {
      if (i == j) continue;
      const Wide gap = bodies[j].position.as<long double>() - bodies[i].position.as<long double>();
      const Wide drift =
          bodies[j].velocity.as<long double>() - bodies[i].velocity.as<long double>();
      const long double squared = dot(gap, gap) + softening * softening;
      const long double r = std::sqrt(squared);
      const long double pull = bodies[j].mass / (r * squared);
      const long double both = bodies[i].mass + bodies[j].mass;
      const long double rate2 = both == 0 ? 0 : dot(drift, drift) / squared + both / (r * squared);
      truths[i].acceleration += gap * pull;
      truths[i].jerk += (drift - gap * (3 * dot(gap, drift) / squared)) * pull;
      truths[i].depth += bodies[j].mass / r;
      truths[i].urgency += rate2 * rate2;
      truths[i].acceleration_size += pull * r;
      truths[i].jerk_size += pull * std::sqrt(dot(drift, drift));
    }
  }
  return truths;
}

/// Unequal masses, some of them zero, in numbers that floats hold exactly.
std::vector<Body> cluster(std::size_t count) {
  std::vector<Body> bodies = gravity::plummer(count, count).bodies;
  const auto coarse = [](Vector v) {
    return Vector{std::round(v.x * 4096), std::round(v.y * 4096), std::round(v.z * 4096)} * 0x1p-12;
  };
  for (std::size_t i = 0; i < count; ++i) {
    bodies[i] = {static_cast<double>((i + 1) % 5) / 64, coarse(bodies[i].position),
                 coarse(bodies[i].velocity)};
  }
  return bodies;
}

/// The sums over all pairs, taken as those within two parts and those between them.
template <gravity::Law L>
std::vector<typename L::Sum> kernel_sums(const std::vector<Body>& bodies, double softening) {
  using Real = typename L::Real;
  std::vector<typename L::Item> items(bodies.size());
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    items[i].position = bodies[i].position.as<Real>();
    items[i].mass = static_cast<Real>(bodies[i].mass);
    if constexpr (requires { items[i].velocity; }) {
      items[i].velocity = bodies[i].velocity.as<Real>();
    }
  }
  std::vector<typename L::Sum> sums(items.size());
  const gravity::Party<L> all{items, sums};
  const std::size_t cut = all.size() / 7;
  const gravity::Kernel<L> kernel{softening};
  kernel.within(all.part(0, cut));
  kernel.within(all.part(cut, all.size() - cut));
  kernel.between(all.part(0, cut), all.part(cut, all.size() - cut));
  return sums;
}

/// Keeps the largest error as a share of a size. A NaN is the largest of all.
struct Worst {
  void add(long double error, long double size) {
    const double share = error == 0 ? 0 : static_cast<double>(std::abs(error) / size);
    value = std::isnan(share) ? HUGE_VAL : std::max(value, share);
  }
  template <class Real>
  void add(gravity::BasicVector<Real> got, Wide truth, long double size) {
    const Wide error = got.template as<long double>() - truth;
    add(std::sqrt(dot(error, error)), size);
  }
  double value = 0;
};

template <class Real>
double worst_error(const std::vector<Body>& bodies, double softening,
                   const std::vector<Truth>& truths) {
  const auto accelerations = kernel_sums<gravity::Acceleration<Real>>(bodies, softening);
  const auto pulls = kernel_sums<gravity::AccelerationAndJerk<Real>>(bodies, softening);
  const auto depths = kernel_sums<gravity::Depth>(bodies, softening);
  Worst worst;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Truth& truth = truths[i];
    worst.add(accelerations[i], truth.acceleration, truth.acceleration_size);
    worst.add(pulls[i].acceleration, truth.acceleration, truth.acceleration_size);
    worst.add(pulls[i].jerk, truth.jerk, truth.jerk_size);
    worst.add(pulls[i].urgency - truth.urgency, truth.urgency);
    worst.add(depths[i] - truth.depth, truth.depth);
  }
  return worst.value;
}

void with_each_instruction_set(const std::function<void()>& check) {
  orrery::Runtime runtime;
  runtime.run([&] {
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      INFO(gravity::instruction_set());
      check();
    }
    hwy::SetSupportedTargetsForTest(0);
    return orrery::Task<>();
  });
}

}  // namespace

TEST_CASE("every instruction set's kernel agrees with a plain double loop") {
  const std::size_t count = GENERATE(1, 2, 5, 16, 17, 39, 300, 1300);
  const double softening = count % 2 == 0 ? 0 : 0.125;
  const std::vector<Body> bodies = cluster(count);
  const std::vector<Truth> truths = double_loop(bodies, softening);
  INFO(count << " bodies");
  with_each_instruction_set([&] {
    CHECK(worst_error<double>(bodies, softening, truths) < 8e-15);
    CHECK(worst_error<float>(bodies, softening, truths) < 5e-6);
  });
}

TEST_CASE("a single pair's force in doubles is right to the last few bits") {
  using Law = gravity::Acceleration<double>;
  const std::vector<Law::Item> sun{{{}, 1}};
  std::vector<Law::Item> probes(50'000);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    probes[i].position.x = -std::exp(static_cast<double>(i) / 1000 - 25);
  }
  with_each_instruction_set([&] {
    std::vector<Vector> on_sun(1);
    std::vector<Vector> on_probes(probes.size());
    gravity::Kernel<Law>().between({sun, on_sun}, {probes, on_probes});

    Worst worst;
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const long double r = probes[i].position.x;
      worst.add(on_probes[i].x - 1 / (r * r), 1 / (r * r));
    }
    CHECK(worst.value < 3 * std::numeric_limits<double>::epsilon());
    CHECK(on_sun[0] == Vector());
  });
}

TEST_CASE("blocks on several nodes feel the forces of a plain double loop") {
  using orrery::Tour;
  const auto [blocks, tour] = GENERATE(table<int, Tour>(
      {{1, Tour::ring}, {2, Tour::ring}, {7, Tour::ring}, {1, Tour::cube}, {16, Tour::cube}}));
  const std::size_t count = GENERATE(3, 211);
  std::vector<Body> bodies = cluster(count);
  const std::vector<Truth> truths = double_loop(bodies, 0);
  for (Body& body : bodies) body.velocity = {};

  // From rest, one step of Euler's leaves each velocity at the acceleration.
  const gravity::Model model{.gravity = 3,
                             .integrator = gravity::Integrator::euler,
                             .dt = 1,
                             .end = gravity::at_step(1),
                             .max_energy_error = HUGE_VAL,
                             .blocks = blocks,
                             .tour = tour};
  orrery::Runtime runtime({.nodes = 3});
  const std::vector<Body> kicked = runtime.run([&] { return simulate(bodies, model); });
  Worst worst;
  for (std::size_t i = 0; i < count; ++i) {
    worst.add(kicked.at(i).velocity, truths[i].acceleration * 3, truths[i].acceleration_size * 3);
  }
  CHECK(worst.value < 4e-15);
}

TEST_CASE("the integrators converge on a Kepler orbit at their orders") {
  using gravity::Integrator;
  const auto [integrator, order] = GENERATE(table<Integrator, double>(
      {{Integrator::euler, 1}, {Integrator::leapfrog, 2}, {Integrator::hermite, 4}}));
  // With e = 0.5 and a = 1, from pericentre to an eccentric anomaly of 2.
  const std::vector<Body> bodies{{.mass = 1}, {0, {0.5, 0, 0}, {0, std::numbers::sqrt3, 0}}};
  const Vector truth{std::cos(2) - 0.5, std::sqrt(0.75) * std::sin(2), 0};
  orrery::Runtime runtime;
  const auto error_with = [&, method = integrator](double dt) {
    const gravity::Model model{
        .integrator = method, .dt = dt, .end = gravity::at_time(2 - 0.5 * std::sin(2))};
    return length(runtime.run([&] { return simulate(bodies, model); }).at(1).position - truth);
  };
  CHECK(std::log2(error_with(0.004) / error_with(0.002)) == Approx(order).margin(0.1));
}

TEST_CASE("a generated Plummer sphere is in equilibrium in standard units") {
  const std::vector<Body> bodies = gravity::plummer(2000, 7).bodies;
  const std::vector<Truth> truths = double_loop(bodies, 0);
  double kinetic = 0;
  double potential = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    kinetic += bodies[i].mass * dot(bodies[i].velocity, bodies[i].velocity) / 2;
    potential -= bodies[i].mass * static_cast<double>(truths[i].depth) / 2;
  }
  CHECK(kinetic == Approx(0.25).margin(0.015));
  CHECK(potential == Approx(-0.5).margin(0.03));
  CHECK(bodies == gravity::plummer(2000, 7).bodies);
  CHECK(bodies != gravity::plummer(2000, 8).bodies);
}
