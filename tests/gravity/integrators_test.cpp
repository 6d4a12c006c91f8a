#include <cmath>
#include <numbers>

#include <orrery/checkpoint.hpp>

#include "gravity/runs.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery::gravity;
using Catch::Contains;
using orrery::Task;
using test::Bodies;
using test::end_of;

const double sun_gravity = solar_system().model.gravity;

Bodies outer_planets() {
  const Bodies all = solar_system().bodies;
  return {all[0], all[5], all[6], all[7], all[8]};
}

/// In no order, with asteroids and a few bodies beyond Neptune.
Bodies with_massless(std::size_t count) {
  const Bodies planets = outer_planets();
  Bodies bodies{planets[3], planets[1], planets[0]};
  for (std::size_t i = 0; i < count; ++i) {
    const double radius = (i % 4 == 0 ? 50 : 2) + (0.01 * static_cast<double>(i));
    const Vector out{std::cos(i), std::sin(i), 0};
    const Vector along = Vector{-out.y, out.x, 0.1} * std::sqrt(sun_gravity / radius);
    bodies.push_back({0, planets[0].position + out * radius, planets[0].velocity + along});
  }
  bodies.insert(bodies.end(), {planets[4], planets[2]});
  return bodies;
}

double farthest_apart(const Bodies& some, const Bodies& others) {
  double most = 0;
  for (std::size_t i = 0; i < some.size(); ++i) {
    const double gap = length(some[i].position - others.at(i).position);
    most = std::isnan(gap) ? HUGE_VAL : std::max(most, gap);
  }
  return most;
}

long double energy_of(const Bodies& bodies, double gravity) {
  long double energy = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    energy += bodies[i].mass * dot(bodies[i].velocity, bodies[i].velocity) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      energy -= gravity * bodies[i].mass * bodies[j].mass /
                length(bodies[i].position - bodies[j].position);
    }
  }
  return energy;
}

double energy_change(const Bodies& bodies, const Model& model) {
  const long double ratio =
      energy_of(end_of(bodies, model), model.gravity) / energy_of(bodies, model.gravity);
  return static_cast<double>(std::abs(ratio - 1));
}

/// Looks at the bodies on the way, which must change nothing.
Task<> save_half_way(const Bodies& bodies, Model model, std::filesystem::path folder) {
  Simulation simulation = co_await Simulation::start(bodies, model);
  for (const double share : {0.2, 0.5}) {
    while (!simulation.has_reached(share)) co_await simulation.advance_towards(share);
    co_await simulation.totals();
  }
  CHECK_FALSE(simulation.has_reached(1));
  co_await test::save(simulation, folder);
}

struct Drag {
  double rate = 0;
  Vector operator()(const Situation& now) const { return now.body.velocity * -rate; }
};

Vector shaking(const Situation& now) { return {0, 0, std::cos(3 * now.time)}; }

}  // namespace

TEST_CASE("Jupiter is where IAS15 has it after 10000 years, and comes back") {
  // From REBOUND 5.2.5, by the job `ias15 10000` of apps/bench/nbody/rebound_peer.py.
  const Vector truth{-4.763212599013, 2.211964741595, 0.091139828823};
  const Bodies bodies = outer_planets();
  Model model = with_best_integrator(bodies, {.gravity = sun_gravity, .end = at_time(1e4)});
  CHECK(model.integrator == Integrator::wisdom_holman);
  const Bodies end = end_of(bodies, model);
  CHECK(length(end[1].position - truth) < 1e-6);
  model.end = at_time(-1e4);
  CHECK(farthest_apart(end_of(end, model), bodies) < 2e-6);

  model = {.gravity = sun_gravity, .integrator = Integrator::gauss_legendre, .end = at_time(1e4)};
  CHECK(length(end_of(bodies, model)[1].position - truth) < 1e-8);
  CHECK(energy_change(bodies, model) < 2e-14);
}

TEST_CASE("Jupiter keeps its place among too many light bodies for Gauss-Legendre") {
  Bodies bodies = outer_planets();
  const Model model{.gravity = sun_gravity, .end = at_time(300)};
  const Vector truth = end_of(bodies, with_best_integrator(bodies, model))[1].position;
  for (int i = 0; i < 70; ++i) {
    const double radius = 42 + (0.1 * i);
    const Vector outwards{std::cos(i), std::sin(i), 0};
    bodies.push_back(
        {1e-20, outwards * radius, cross({0, 0, 1}, outwards) * std::sqrt(sun_gravity / radius)});
  }
  CHECK(length(end_of(bodies, with_best_integrator(bodies, model))[1].position - truth) < 2e-8);
}

TEST_CASE("a lone orbit of any shape follows Kepler's equation") {
  const double e = GENERATE(0.0, 0.3, 0.99, 1.5);
  const double time = GENERATE(0.1, -47.0);
  const auto [integrator, dt] =
      GENERATE(table<Integrator, double>({{Integrator::gauss_legendre, 0},
                                          {Integrator::wisdom_holman, 0.05},
                                          {Integrator::wisdom_holman, 9}}));
  // The axis is 1, and the body starts at its pericentre.
  const auto mean = [e](double x) { return e < 1 ? x - e * std::sin(x) : e * std::sinh(x) - x; };
  double low = -60;
  double high = 60;
  for (int round = 0; round < 100; ++round) {
    const double middle = (low + high) / 2;
    (mean(middle) < time ? low : high) = middle;
  }
  const double width = std::sqrt(std::abs(1 - e * e));
  const Vector truth = e < 1 ? Vector{std::cos(low) - e, width * std::sin(low), 0}
                             : Vector{e - std::cosh(low), width * std::sinh(low), 0};
  const double closest = std::abs(1 - e);
  const Bodies bodies{{.mass = 1}, {0, {closest, 0, 0}, {0, width / closest, 0}}};
  const Bodies end = end_of(bodies, {.integrator = integrator, .dt = dt, .end = at_time(time)});
  INFO("e " << e << ", time " << time << ", dt " << dt);
  CHECK(length(end[1].position - truth) < (e == 0.99 ? 2e-9 : 1e-11));
}

TEST_CASE("the correctors and the modified kick make the map's error fall as the fourth power") {
  const Bodies bodies = outer_planets();
  Model model{
      .gravity = sun_gravity, .integrator = Integrator::gauss_legendre, .end = at_time(500)};
  const Bodies truth = end_of(bodies, model);
  model.integrator = Integrator::wisdom_holman;
  const auto error_with = [&](double dt) {
    model.dt = dt;
    return farthest_apart(end_of(bodies, model), truth);
  };
  CHECK(error_with(0.25) < 2e-8);
  CHECK(error_with(0.25) / error_with(0.125) > 12);
}

TEST_CASE("the integrators agree on massless bodies among planets") {
  const Bodies bodies = with_massless(41);
  Model model{.gravity = sun_gravity, .integrator = Integrator::gauss_legendre, .end = at_time(5)};
  const Bodies truth = end_of(bodies, model);
  model.blocks = 3;
  for (const Integrator integrator :
       {Integrator::wisdom_holman, Integrator::block_hermite, Integrator::hermite}) {
    INFO(name_of(integrator));
    model.integrator = integrator;
    CHECK(farthest_apart(end_of(bodies, model), truth) < 1e-7);
  }
}

TEST_CASE("block steps follow a hard binary in a cluster") {
  Bodies bodies = plummer(30, 2).bodies;
  bodies[1] = bodies[0];
  bodies[1].position.x += 1e-3;
  bodies[1].velocity.y += 7;
  Model model{.integrator = Integrator::gauss_legendre, .end = at_time(GENERATE(0.05, -0.05))};
  const Bodies truth = end_of(bodies, model);
  model.integrator = Integrator::block_hermite;
  model.accuracy = 0.02;
  CHECK(farthest_apart(end_of(bodies, model), truth) < 1e-7);
  CHECK(energy_change(bodies, model) < 1e-7);
}

TEST_CASE("every method gives the same bits on any node count, and after a checkpoint") {
  const auto [integrator, method] = GENERATE(table<Integrator, Method>({
      {Integrator::leapfrog, Method::direct},
      {Integrator::leapfrog, Method::tree},
      {Integrator::block_hermite, Method::direct},
      {Integrator::wisdom_holman, Method::direct},
      {Integrator::gauss_legendre, Method::direct},
  }));
  Model model{.gravity = sun_gravity,
              .integrator = integrator,
              .dt = integrator == Integrator::leapfrog ? 0.007 : 0,
              .accuracy = 0.02,
              .end = at_time(1),
              .blocks = 5,
              .method = method};
  if (GENERATE(false, true) && integrator != Integrator::block_hermite)
    model.added_force = Drag{1e-4};
  const Bodies bodies = with_massless(90);
  INFO(name_of(integrator));
  const Bodies expected = end_of(bodies, model);
  CHECK((end_of(bodies, model, 5) == expected));
  const test::ScratchFolder folder;
  orrery::Runtime({.nodes = 2}).run([&] { return save_half_way(bodies, model, folder.path()); });
  CHECK((orrery::Runtime({.nodes = 3}).run([&] {
    return test::resume(bodies, model, folder.path());
  }) == expected));
}

TEST_CASE("added forces of velocity and of time move the centre of mass as they should") {
  const auto [integrator, dt, error] =
      GENERATE(table<Integrator, double, double>({{Integrator::leapfrog, 0.002, 2e-5},
                                                  {Integrator::wisdom_holman, 0.002, 5e-4},
                                                  {Integrator::gauss_legendre, 0, 1e-13}}));
  Bodies bodies{{1, {}, {1, 0, 0}}, {1e-3, {0, 3, 0}, {1.5, 0, 0}}};
  bodies.resize(GENERATE(1, 2));
  const Body start = centre_of_mass(bodies);
  Model model{.integrator = integrator, .dt = dt, .end = at_time(2), .added_force = Drag{0.5}};
  const Vector slowed = start.position + start.velocity * (2 * (1 - std::exp(-1)));
  INFO(name_of(integrator));
  CHECK(length(centre_of_mass(end_of(bodies, model, 2)).position - slowed) < error);
  model.added_force = shaking;
  const Vector shaken = start.position + start.velocity * 2 + Vector{0, 0, (1 - std::cos(6)) / 9};
  CHECK(length(centre_of_mass(end_of(bodies, model)).position - shaken) < error);

  model.integrator = Integrator::hermite;
  CHECK_THROWS_WITH(end_of(bodies, model), Contains("jerk of the added force"));
}

TEST_CASE("the map chooses no step beside a strong added force") {
  const Bodies bodies{{.mass = 1}, body_on({}, 0, {.mass = 1})};
  Model model{.integrator = Integrator::wisdom_holman, .end = at_time(1), .added_force = Drag{0.1}};
  CHECK_THROWS_WITH(settled(bodies, model), Contains("over 1% of the star's pull"));
  model.added_force = Drag{0.001};
  CHECK(settled(bodies, model).dt > 0);
}

// Vallado, Fundamentals of Astrodynamics and Applications, example 2-5.
TEST_CASE("a satellite has its published elements, and elements give their body back") {
  constexpr double degree = std::numbers::pi / 180;
  const Body earth{398600.4418, {1, 2, 3}, {4, 5, 6}};
  const Body satellite{0, earth.position + Vector{6524.834, 6862.875, 6448.296},
                       earth.velocity + Vector{4.901327, 5.533756, -1.976341}};
  const Orbit found = orbit_of(satellite, earth);
  CHECK(found.axis == Approx(36127.343).epsilon(1e-6));
  CHECK(found.eccentricity == Approx(0.832853).margin(1e-6));
  CHECK(found.inclination / degree == Approx(87.870).margin(1e-3));
  CHECK(found.node / degree == Approx(227.898 - 360).margin(1e-3));
  CHECK(found.pericentre / degree == Approx(53.38).margin(1e-2));
  CHECK(found.anomaly / degree == Approx(92.335).margin(1e-3));

  const Orbit flat_circle{.anomaly = 2};
  const Orbit backwards{2, 0.3, std::numbers::pi, 0, 1, -3};
  const Orbit hyperbola{-1, 2, 1, -2, 3, 1};
  for (const Orbit& orbit : {found, flat_circle, backwards, hyperbola}) {
    const Body body = body_on(orbit, 1e3, earth, 2);
    const Body again = body_on(orbit_of(body, earth, 2), 1e3, earth, 2);
    CHECK(length(again.position - body.position) < 1e-12 * length(body.position));
    CHECK(length(again.velocity - body.velocity) < 1e-12 * length(body.velocity));
  }
  CHECK_THROWS_WITH(body_on({.eccentricity = 1.5}, 0, earth), Contains("no orbit has the axis 1"));
}

TEST_CASE("a close pass ruins the map, and is not left to it") {
  Bodies bodies = with_massless(3);
  bodies[4] = {0, bodies[1].position + Vector{0.3, 0.01, 0}, bodies[1].velocity - Vector{1, 0, 0}};
  const Model model{.gravity = sun_gravity,
                    .integrator = Integrator::wisdom_holman,
                    .dt = 0.1,
                    .end = at_time(3),
                    .blocks = 2};
  const RuinedRun ruin = test::ruin_of(bodies, model, 2);
  CHECK(ruin.cause == RuinedRun::Cause::close_pass);
  CHECK(ruin.body == 4);
  CHECK(with_best_integrator(bodies, model).integrator == Integrator::gauss_legendre);
  CHECK(with_best_integrator(plummer(200, 1).bodies, {}).integrator == Integrator::block_hermite);
}

TEST_CASE("a collision ends a run with adaptive steps") {
  const Integrator integrator = GENERATE(Integrator::gauss_legendre, Integrator::block_hermite);
  const RuinedRun ruin = test::ruin_of({{1, {-1, 0, 0}}, {1, {1, 0, 0}}},
                                       {.integrator = integrator, .end = at_time(5)});
  CHECK(ruin.cause == RuinedRun::Cause::collision);
  CHECK(ruin.clock.time == Approx(std::numbers::pi / std::numbers::sqrt2).epsilon(1e-6));
}
