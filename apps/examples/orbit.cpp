// A planet goes half way round its star.

#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

#include <iostream>
#include <numbers>

using namespace orrery::gravity;

orrery::Task<> orbit() {
  const std::vector<Body> bodies{{.mass = 1}, {.position = {1, 0, 0}, .velocity = {0, 1, 0}}};
  const Model model{.integrator = Integrator::hermite, .end = at_time(std::numbers::pi)};
  Simulation simulation = co_await Simulation::start(bodies, model);
  co_await simulation.finish();
  const std::vector<Body> moved = co_await simulation.bodies();
  std::cout << "the planet is at x = " << moved[1].position.x << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, orbit); }
