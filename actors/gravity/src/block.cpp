#include "block.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace orrery::gravity {

void Block::on(Deal deal) {
  const std::size_t count = deal.bodies.size();
  state_ = {.first = deal.first,
            .bodies = std::move(deal.bodies),
            .pulls = std::vector<Pull<double>>(count),
            .residues = std::vector<Vector>(count)};
  earlier_pulls_ = state_.pulls;
  check_ = StepCheck(gravity_.model, deal.drift, deal.first, std::move(deal.references));
}

Task<Block::Report> Block::start(Member me) {
  co_await gravity_.pulls(me, state_.bodies, state_.pulls);
  co_return co_await advance(me, at_step(0));
}

Task<Block::Report> Block::advance(Member me, Clock pause) {
  const Model& model = gravity_.model;
  const std::size_t count = earlier_pulls_.size();
  if (state_.bodies.size() != count || state_.pulls.size() != count ||
      state_.residues.size() != count) {
    throw std::runtime_error("the checkpoint holds another number of bodies");
  }

  Clock& clock = state_.clock;
  const std::int64_t first_step = clock.step;
  Report report;
  while (!has_passed(clock, model.end)) {
    double dt = model.dt;
    if (dt == 0) dt = co_await choose_dt(me);
    if (dt == 0) break;
    const Step step = step_of(dt);
    if (has_passed(clock, pause) || (step.lands && clock.step > first_step)) {
      report.is_about_to_land = step.lands;
      break;
    }
    report.has_landed = step.lands;
    clock = {clock.step + 1, step.time};
    switch (model.integrator) {
      case Integrator::leapfrog:
        co_await leapfrog(me, step.dt);
        break;
      case Integrator::euler:
        co_await euler(me, step.dt);
        break;
      case Integrator::hermite:
        co_await hermite(me, step.dt);
        break;
    }
    check_.inspect(state_.bodies, earlier_pulls_, state_.pulls, step.dt, clock);
  }
  check_.inspect_finiteness(state_.bodies, state_.pulls, clock);
  report.clock = clock;
  report.ruin = check_.ruin();
  report.roughest = check_.roughest();
  co_return report;
}

Task<> Block::leapfrog(const Member& me, double dt) {
  kick(dt / 2);
  drift(dt);
  earlier_pulls_.swap(state_.pulls);
  co_await gravity_.pulls(me, state_.bodies, state_.pulls);
  kick(dt / 2);
}

Task<> Block::euler(const Member& me, double dt) {
  kick(dt);
  drift(dt);
  earlier_pulls_.swap(state_.pulls);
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

  earlier_pulls_.swap(state_.pulls);
  co_await gravity_.pulls(me, predicted, state_.pulls);

  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const Pull<double>& from = earlier_pulls_[i];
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

Task<double> Block::choose_dt(const Member& me) {
  const Model& model = gravity_.model;
  const Clock clock = state_.clock;
  const auto most = std::ranges::max_element(state_.pulls, {}, &Pull<double>::urgency);
  const double own = most == state_.pulls.end() ? 0 : most->urgency;
  // NaN would give each block another maximum. A ruined block stops all, with a step of nothing.
  const double offered = check_.ruin() || std::isnan(own) ? HUGE_VAL : own;
  const double urgency =
      co_await me.all_reduce(offered, [](double a, double b) { return std::max(a, b); });
  const double length = model.accuracy * gravity_.time_scale(urgency);
  const double dt = model.runs_backwards() ? -length : length;

  if (std::isinf(dt) && std::isinf(model.end.time)) {
    check_.report(Incident::Kind::endless_step, 0, clock);
    co_return 0;
  }
  if (clock.time + dt != clock.time) co_return dt;
  if (offered == urgency && !state_.pulls.empty()) {
    check_.report(Incident::Kind::vanishing_step, most - state_.pulls.begin(), clock);
  }
  co_return 0;
}

Block::Step Block::step_of(double dt) const {
  const Model& model = gravity_.model;
  const bool is_fixed = model.dt != 0;
  const auto steps = static_cast<double>(state_.clock.step);
  const double from = is_fixed ? steps * dt : state_.clock.time;
  const double to = is_fixed ? (steps + 1) * dt : from + dt;
  const double end = model.end.time;
  if (std::abs(to) < std::abs(end) * (1 - time_slack)) return {dt, to};
  if (std::abs(to) > std::abs(end) * (1 + time_slack)) return {end - from, end, true};
  // Fixed steps count their time afresh, but chosen ones would go on from the rounded one.
  return {dt, end, !is_fixed};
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

}  // namespace orrery::gravity
