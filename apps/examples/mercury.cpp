// Relativity, as an added force, turns Mercury's orbit by 43 seconds of arc in a century.

#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

#include <cmath>
#include <iostream>

using namespace orrery::gravity;

struct Relativity {
  double attraction = 0;  // G times the Sun's mass.
  double light_speed = 0;

  Vector operator()(const Situation& now) const {
    if (now.is_primary) return {};
    const Vector r = now.body.position - now.primary.position;
    const Vector v = now.body.velocity - now.primary.velocity;
    const double strength = attraction / (light_speed * light_speed * std::pow(length(r), 3));
    return (r * (4 * attraction / length(r) - dot(v, v)) + v * (4 * dot(r, v))) * strength;
  }
};

Vector towards_perihelion(const Body& sun, const Body& planet, double attraction) {
  const Vector r = planet.position - sun.position;
  const Vector v = planet.velocity - sun.velocity;
  return cross(v, cross(r, v)) - r * (attraction / length(r));
}

orrery::Task<> mercury() {
  const Scenario system = solar_system();  // In au, years and solar masses.
  const std::vector<Body> bodies{system.bodies[0], system.bodies[1]};
  const double attraction = system.model.gravity * (bodies[0].mass + bodies[1].mass);
  const Model model{.gravity = system.model.gravity,
                    .integrator = Integrator::wisdom_holman,
                    .end = at_time(100),
                    .added_force = Relativity{attraction, 63241.077}};
  Simulation simulation = co_await Simulation::start(bodies, model);
  co_await simulation.finish();

  const std::vector<Body> moved = co_await simulation.bodies();
  const Vector before = towards_perihelion(bodies[0], bodies[1], attraction);
  const Vector after = towards_perihelion(moved[0], moved[1], attraction);
  const double angle = length(cross(before, after)) / dot(before, after);
  std::cout << "the perihelion has moved by " << std::lround(angle * 206265) << " arcseconds\n";
}

int main(int argc, char** argv) { return orrery::run(argc, argv, mercury); }
