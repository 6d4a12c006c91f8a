#include "block.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "collectives.hpp"

namespace orrery::gravity {
namespace {

std::unique_ptr<Stepper> make_stepper(const Gravity& gravity, Deal& deal) {
  switch (gravity.model.integrator) {
    case Integrator::hermite:
      return make_hermite(gravity, deal);
    case Integrator::block_hermite:
      return make_block_hermite(gravity, deal);
    case Integrator::wisdom_holman:
      return make_wisdom_holman(gravity, deal);
    case Integrator::gauss_legendre:
      return make_gauss_legendre(gravity, deal);
    case Integrator::leapfrog:
    case Integrator::euler:
      break;
  }
  return make_leapfrog(gravity, deal);
}

}  // namespace

void Block::on(Deal deal) {
  others_ = is_first_ ? 0 : deal.shared;
  stepper_ = make_stepper(gravity_, deal);
}

void Block::restore(Saved saved, std::span<const double> numbers, const Sizes& expected) {
  if (sizes_of(saved, numbers) != expected) {
    throw std::runtime_error("the checkpoint holds another number of bodies");
  }
  const auto is_sound = [](const Body& body) {
    return body.mass >= 0 && std::isfinite(body.mass) && is_finite(body.position) &&
           is_finite(body.velocity);
  };
  if (!std::ranges::all_of(saved.bodies, is_sound) || !is_reachable(saved.clock)) {
    throw std::runtime_error("the checkpoint holds a body or a clock that no run can have");
  }
  clock_ = saved.clock;
  stepper_->restore(std::move(saved), numbers);
}

Task<Block::Report> Block::run(Member me, Errand errand, Clock pause) {
  Report report;
  if (errand == Errand::start) co_await stepper_->start(me);
  if (errand == Errand::start || errand == Errand::advance) co_await advance(me, pause, report);
  if (errand == Errand::sum_totals) report.totals = co_await totals(me);
  if (errand == Errand::check_forces) report.force_error = co_await stepper_->force_error(me);
  if (errand == Errand::find_field) {
    const std::vector<Body> own = own_bodies();
    field_.resize(own.size());
    co_await stepper_->field(me, own, field_);
  }
  co_return report;
}

Task<> Block::advance(const Member& me, Clock pause, Report& report) {
  const Model& model = gravity_.model;
  const std::int64_t first_step = clock_.step;
  while (!clock_.has_passed(model.end)) {
    double dt = model.dt;
    if (dt == 0) dt = co_await choose_dt(me);
    if (dt == 0) break;
    const Step step = step_of(dt);
    if (clock_.has_passed(pause) || (step.lands && clock_.step > first_step)) {
      report.is_about_to_land = step.lands;
      break;
    }
    report.has_landed = step.lands;
    clock_ = {clock_.step + 1, step.time};
    co_await stepper_->step(me, step.dt, clock_);
  }
  stepper_->inspect_finiteness(clock_);

  const auto in_input = [&](Incident incident) {
    if (!stepper_->places.empty()) incident.body = stepper_->places[incident.body];
    return incident;
  };
  report.clock = clock_;
  report.is_ruined = stepper_->check.ruin().has_value();
  report.ruin = in_input(stepper_->check.ruin().value_or(Incident()));
  report.roughest = in_input(stepper_->check.roughest());
}

Task<double> Block::choose_dt(const Member& me) {
  const Model& model = gravity_.model;
  StepCheck& check = stepper_->check;
  const Wish wish = co_await stepper_->wish(me, clock_);
  // NaN would give each block another minimum. A ruined block stops all, with a step of nothing.
  const double offered = check.ruin() || std::isnan(wish.length) ? 0 : wish.length;
  double length = offered;
  co_await take_least(me, length);
  const double dt = model.runs_backwards() ? -length : length;

  if (std::isinf(dt) && std::isinf(model.end.time)) {
    check.report(Incident::Kind::endless_step, 0, clock_);
    co_return 0;
  }
  if (clock_.time + dt != clock_.time) co_return dt;
  if (offered == length) check.report(Incident::Kind::vanishing_step, wish.body, clock_);
  co_return 0;
}

Block::Step Block::step_of(double dt) const {
  const Model& model = gravity_.model;
  const bool is_fixed = model.dt != 0;
  const auto steps = static_cast<double>(clock_.step);
  const double from = is_fixed ? steps * dt : clock_.time;
  const double to = is_fixed ? (steps + 1) * dt : from + dt;
  const double end = model.end.time;
  if (std::abs(to) < std::abs(end) * (1 - time_slack)) return {dt, to};
  if (std::abs(to) > std::abs(end) * (1 + time_slack)) return {end - from, end, true};
  // Fixed steps count their time afresh, but chosen ones would go on from the rounded one.
  return {dt, end, !is_fixed};
}

Task<Totals> Block::totals(const Member& me) {
  const std::vector<Body> own = own_bodies();
  Totals sum;
  sum.potential = co_await stepper_->potential_energy(me, own);
  for (const Body& body : own) {
    sum.kinetic += body.mass * dot(body.velocity, body.velocity) / 2;
    sum.momentum += body.velocity * body.mass;
    sum.angular_momentum += cross(body.position, body.velocity) * body.mass;
  }
  co_return sum;
}

std::vector<Body> Block::own_bodies() const {
  std::vector<Body> bodies = stepper_->bodies();
  bodies.erase(bodies.begin(), bodies.begin() + static_cast<std::ptrdiff_t>(others_));
  return bodies;
}

}  // namespace orrery::gravity
