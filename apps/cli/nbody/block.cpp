#include "cli/nbody/block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace nbody {

using orrery::Member;
using orrery::Task;

Task<> Block::start(Member me) {
  state_.pulls.resize(state_.bodies.size());
  state_.residues.resize(state_.bodies.size());
  co_await gravity_.pulls(me, state_.bodies, state_.pulls);
  check_finite();
}

Task<Clock> Block::advance(Member me, Clock pause) {
  const Model& model = gravity_.model;
  while (state_.clock.step < pause.step && state_.clock.time < pause.time) {
    double dt = model.dt;
    if (dt == 0) dt = co_await choose_step(me);
    dt = tick(dt);
    switch (model.integrator) {
      case Integrator::leapfrog:
        co_await leapfrog(me, dt);
        break;
      case Integrator::euler:
        co_await euler(me, dt);
        break;
      case Integrator::hermite:
        co_await hermite(me, dt);
        break;
    }
    check_finite();
  }
  co_return state_.clock;
}

Task<> Block::leapfrog(const Member& me, double dt) {
  kick(dt / 2);
  drift(dt);
  co_await gravity_.pulls(me, state_.bodies, state_.pulls);
  kick(dt / 2);
}

Task<> Block::euler(const Member& me, double dt) {
  kick(dt);
  drift(dt);
  return gravity_.pulls(me, state_.bodies, state_.pulls);
}

Task<> Block::hermite(const Member& me, double dt) {
  std::vector<Body> predicted = state_.bodies;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const Pull<double>& pull = state_.pulls[i];
    Body& body = predicted[i];
    body.position += (body.velocity + (pull.acceleration + pull.jerk * (dt / 3)) * (dt / 2)) * dt;
    body.velocity += (pull.acceleration + pull.jerk * (dt / 2)) * dt;
  }

  const std::vector<Pull<double>> earlier = state_.pulls;
  co_await gravity_.pulls(me, predicted, state_.pulls);

  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const Pull<double>& from = earlier[i];
    const Pull<double>& to = state_.pulls[i];
    Body& body = state_.bodies[i];
    const Vector old_velocity = body.velocity;
    body.velocity +=
        (from.acceleration + to.acceleration + (from.jerk - to.jerk) * (dt / 6)) * (dt / 2);
    // Kahan's summation: in a close pass, rounding would otherwise outweigh the method's own error.
    const Vector move = state_.residues[i] + (old_velocity + body.velocity +
                                              (from.acceleration - to.acceleration) * (dt / 6)) *
                                                 (dt / 2);
    const Vector old_position = std::exchange(body.position, body.position + move);
    state_.residues[i] = move - (body.position - old_position);
  }
}

void Block::kick(double dt) {
  for (std::size_t i = 0; i < state_.bodies.size(); ++i) {
    state_.bodies[i].velocity += state_.pulls[i].acceleration * dt;
  }
}

void Block::drift(double dt) {
  for (Body& body : state_.bodies) body.position += body.velocity * dt;
}

Task<double> Block::choose_step(const Member& me) const {
  const auto most = std::ranges::max_element(state_.pulls, {}, &Pull<double>::urgency);
  const double own = most == state_.pulls.end() ? 0 : most->urgency;
  const double urgency =
      co_await me.all_reduce(own, [](double a, double b) { return std::max(a, b); });
  const double dt = gravity_.model.accuracy * gravity_.time_scale(urgency);
  if (own == urgency && own > 0 && state_.clock.time + dt == state_.clock.time) {
    fail(most - state_.pulls.begin(),
         "is colliding with another, and the step has shrunk to nothing");
  }
  co_return dt;
}

double Block::tick(double dt) {
  const Model& model = gravity_.model;
  Clock& clock = state_.clock;
  const double before = clock.time;
  ++clock.step;
  clock.time = model.dt > 0 ? static_cast<double>(clock.step) * dt : before + dt;
  if (std::isinf(clock.time) && std::isinf(model.end.time)) {
    throw std::runtime_error("no body pulls on another, so nothing sets the step; give --dt");
  }
  // Rounding must not leave a sliver of a step at the end, nor change a last step that fits.
  constexpr double slack = 4 * std::numeric_limits<double>::epsilon();
  if (clock.time < model.end.time * (1 - slack)) return dt;
  const bool fits = clock.time <= model.end.time * (1 + slack);
  clock.time = model.end.time;
  return fits ? dt : clock.time - before;
}

Task<Totals> Block::totals(Member me) {
  Totals sum;
  sum.potential = co_await gravity_.potential_energy(me, state_.bodies);
  for (const Body& body : state_.bodies) {
    sum.kinetic += body.mass * dot(body.velocity, body.velocity) / 2;
    sum.momentum += body.velocity * body.mass;
    sum.angular_momentum += cross(body.position, body.velocity) * body.mass;
  }
  co_return sum;
}

Totals& Totals::operator+=(const Totals& other) {
  return *this = {kinetic + other.kinetic, potential + other.potential, momentum + other.momentum,
                  angular_momentum + other.angular_momentum};
}

void Block::check_finite() const {
  for (std::size_t i = 0; i < state_.bodies.size(); ++i) {
    const Body& body = state_.bodies[i];
    if (is_finite(body.position + body.velocity + state_.pulls[i].acceleration)) continue;
    fail(i, "has come too close to another, and its motion is no longer finite");
  }
}

void Block::fail(std::size_t body, std::string_view cause) const {
  throw std::runtime_error(fmt::format("step {} (time {:g}): body {} {}; give --softening",
                                       state_.clock.step, state_.clock.time,
                                       state_.first + body + 1, cause));
}

}  // namespace nbody
