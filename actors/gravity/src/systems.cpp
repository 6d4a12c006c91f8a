#include <orrery/gravity/systems.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <orrery/gravity/orbit.hpp>
#include <orrery/random.hpp>

#include "orientation.hpp"

namespace orrery::gravity {
namespace {

using std::numbers::pi;

Vector random_direction(Random& random) {
  const double z = random.uniform(-1, 1);
  const double angle = random.uniform(0, 2 * pi);
  const double across = std::sqrt(1 - z * z);
  return {across * std::cos(angle), across * std::sin(angle), z};
}

/// Puts the centre of mass at rest at the origin.
void centre(std::vector<Body>& bodies) {
  const Body middle = centre_of_mass(bodies);
  for (Body& body : bodies) {
    body.position -= middle.position;
    body.velocity -= middle.velocity;
  }
}

constexpr double galaxy_softening = 0.15;

/// A core, and an exponential disc of radius 1 on nearly circular orbits. The whole mass is 1.
void add_galaxy(std::vector<Body>& bodies, std::size_t count, const Body& core,
                Orientation orientation, std::uint64_t seed) {
  constexpr double scale = 0.45;
  constexpr double disc_mass = 0.12;
  const auto within = [](double radius) {
    return 1 - (1 + radius / scale) * std::exp(-radius / scale);
  };

  bodies.push_back({1 - disc_mass, core.position, core.velocity});
  for (std::size_t star = 1; star < count; ++star) {
    Random random(seed, bodies.size());
    double radius = 1;
    while (radius >= 1) radius = random.exponential(scale) + random.exponential(scale);
    const double mass_within = 1 - disc_mass + disc_mass * within(radius) / within(1);
    const double speed =
        radius * std::sqrt(mass_within / std::pow(std::hypot(radius, galaxy_softening), 3));
    const double angle = random.uniform(0, 2 * pi);
    const Body flat{
        .mass = disc_mass / static_cast<double>(count - 1),
        .position = about_z({radius, 0, 0}, angle) + random_direction(random) * 0.01,
        .velocity = about_z({0, speed, 0}, angle) + random_direction(random) * (0.02 * speed)};
    const Body tilted = orientation.place(flat);
    bodies.push_back(
        {tilted.mass, tilted.position + core.position, tilted.velocity + core.velocity});
  }
}

/// Mean elements at J2000 in the ecliptic frame, from JPL's approximate positions of the planets.
struct Planet {
  double sun_to_mass;
  double axis;  // AU.
  double eccentricity;
  double inclination;  // This and the rest in degrees.
  double mean_longitude;
  double perihelion;
  double node;
};

constexpr std::array<Planet, 8> planets{{
    {6023600, 0.38709927, 0.20563593, 7.00497902, 252.25032350, 77.45779628, 48.33076593},
    {408523.71, 0.72333566, 0.00677672, 3.39467605, 181.97909950, 131.60246718, 76.67984255},
    {328900.56, 1.00000261, 0.01671123, -0.00001531, 100.46457166, 102.93768193, 0},
    {3098708, 1.52371034, 0.09339410, 1.84969142, -4.55343205, -23.94362959, 49.55953891},
    {1047.3486, 5.20288700, 0.04838624, 1.30439695, 34.39644051, 14.72847983, 100.47390909},
    {3497.898, 9.53667594, 0.05386179, 2.48599187, 49.95424423, 92.59887831, 113.66242448},
    {22902.98, 19.18916464, 0.04725744, 0.77263783, 313.23810451, 170.95427630, 74.01692503},
    {19412.24, 30.06992276, 0.00859048, 1.77004347, -55.12002969, 44.96476227, 131.78422574},
}};

}  // namespace

// Aarseth, Hénon and Wielen's recipe, without the outermost thousandth of the mass.
Scenario plummer(std::size_t bodies, std::uint64_t seed) {
  constexpr double scale = 3 * pi / 16;
  Scenario scenario{.bodies = std::vector<Body>(bodies),
                    .model = {.softening = 0.01, .dt = 1.0 / 512, .end = at_time(1)}};
  for (std::size_t i = 0; i < bodies; ++i) {
    Random random(seed, i);
    const double radius = 1 / std::sqrt(std::pow(0.999 * random.uniform(), -2.0 / 3) - 1);
    double share = random.uniform();  // Of the speed of escape.
    while (random.uniform(0, 0.1) > share * share * std::pow(1 - share * share, 3.5)) {
      share = random.uniform();
    }
    const double speed = share * std::sqrt(2 / std::hypot(1, radius) / scale);
    scenario.bodies[i] = {1 / static_cast<double>(bodies),
                          random_direction(random) * (radius * scale),
                          random_direction(random) * speed};
  }
  centre(scenario.bodies);
  return scenario;
}

Scenario galaxies(std::size_t bodies, std::uint64_t seed) {
  constexpr double pericentre = 1.3;
  const Body apart = on_conic(0, 2, 2 * pericentre, 1, -1.3, -1.9);
  Scenario scenario{.model = {.softening = galaxy_softening, .dt = 0.025, .end = at_time(6.25)}};
  add_galaxy(scenario.bodies, bodies / 2, {}, {.node = 0, .inclination = 0.2}, seed);
  add_galaxy(scenario.bodies, bodies - bodies / 2, apart, {.node = 0.3, .inclination = 0.6}, seed);
  centre(scenario.bodies);
  return scenario;
}

Scenario solar_system() {
  constexpr double gravity = 39.47692641425194;
  constexpr double degree = pi / 180;
  Scenario scenario{.bodies = {{.mass = 1}},
                    .model = {.gravity = gravity, .dt = 0.001, .end = at_time(30)}};
  for (const Planet& planet : planets) {
    const double e = planet.eccentricity;
    const double mean = (planet.mean_longitude - planet.perihelion) * degree;
    double eccentric = mean;
    for (int round = 0; round < 30; ++round) eccentric = mean + e * std::sin(eccentric);
    const double anomaly =
        std::atan2(std::sqrt(1 - e * e) * std::sin(eccentric), std::cos(eccentric) - e);
    const Orbit orbit{.axis = planet.axis,
                      .eccentricity = e,
                      .inclination = planet.inclination * degree,
                      .node = planet.node * degree,
                      .pericentre = (planet.perihelion - planet.node) * degree,
                      .anomaly = anomaly};
    scenario.bodies.push_back(body_on(orbit, 1 / planet.sun_to_mass, {.mass = 1}, gravity));
  }
  centre(scenario.bodies);
  return scenario;
}

// Carles Simó's initial conditions.
Scenario figure_eight() {
  constexpr Vector place{0.97000436, -0.24308753, 0};
  constexpr Vector motion{-0.93240737, -0.86473146, 0};
  return {.bodies = {{1, place, motion * -0.5}, {1, place * -1, motion * -0.5}, {1, {}, motion}},
          .model = {.dt = 0.001, .end = at_time(6.32591398)}};
}

}  // namespace orrery::gravity
