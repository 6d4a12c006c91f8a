#include "step_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace orrery::gravity {
namespace {

using Cause = RuinedRun::Cause;

const char* advice_for(Cause cause) {
  if (cause == Cause::collision) return "soften the forces";
  if (cause == Cause::close_pass) return "take a shorter step, or the Gauss-Legendre integrator";
  if (cause == Cause::no_force) return "give the model a dt";
  return "take a shorter step, let the Hermite integrator choose it, or soften the forces";
}

std::string moment(Clock clock) {
  return fmt::format("step {} (time {:g})", clock.step, clock.time);
}

std::string percent(double share) {
  return share < 1 ? fmt::format("{:.3g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

/// The few heaviest bodies. A cluster of like stars has none that stand out.
std::vector<Body> hosts_among(std::span<const Body> bodies) {
  constexpr std::size_t most_hosts = 64;
  std::vector<Body> hosts(most_hosts + 1);
  std::ranges::partial_sort_copy(bodies, hosts, std::greater(), &Body::mass, &Body::mass);
  std::erase_if(hosts, [least = hosts.back().mass](const Body& any) { return any.mass <= least; });
  return hosts;
}

/// The heavier body whose tide far outweighs all others, if any. The pull itself would not do: the
/// Sun's on the Moon is twice the Earth's.
const Body* host_of(const Body& body, std::span<const Body> hosts, double softening) {
  const Body* strongest = nullptr;
  double most = 0;
  double sum = 0;
  for (const Body& host : hosts) {
    if (host.mass <= body.mass) break;
    const Vector offset = body.position - host.position;
    const double square = dot(offset, offset) + softening * softening;
    const double tide = host.mass / (square * std::sqrt(square));
    sum += tide;
    if (tide <= most) continue;
    most = tide;
    strongest = &host;
  }
  return most > 0.8 * sum ? strongest : nullptr;
}

Reference orbit_around(const Body& host, const Body& body, const Model& model) {
  const Vector offset = body.position - host.position;
  const Vector velocity = body.velocity - host.velocity;
  const double square = dot(offset, offset) + model.softening * model.softening;
  const double depth = model.gravity * (host.mass + body.mass) / std::sqrt(square);
  const double energy = dot(velocity, velocity) / 2 - depth;
  const double scale = std::max(std::abs(energy), depth / 100);  // As for the total energy.
  Reference reference;
  if (energy < 0) reference.speed = 2 * std::sqrt(scale);
  if (model.integrator == Integrator::hermite) return reference;

  // The leading terms by which the method's own Hamiltonian differs from the true one.
  const double dt = std::min(std::abs(model.dt), std::abs(model.end.time));
  const double tide = depth / square;
  const double outward = dot(offset, velocity);
  const double bend = dot(velocity, velocity) - 3 * outward * outward / square;
  const double fall = tide * dot(offset, offset);
  const double shift = model.integrator == Integrator::leapfrog
                           ? dt * (2 * bend - fall) / 24
                           : dt * (bend + fall) / 12 - std::copysign(0.5, model.dt) * outward;
  reference.start_error = std::abs(dt * tide * shift) / scale;
  return reference;
}

}  // namespace

RuinedRun::RuinedRun(Cause why, std::size_t which, Clock when, std::string text)
    : runtime_error(text + "; " + advice_for(why)),
      cause(why),
      body(which),
      clock(when),
      finding(std::move(text)) {}

RuinedRun ruin_by(const Incident& incident) {
  const auto ruin = [&](Cause cause, std::string_view what) {
    return RuinedRun(
        cause, incident.body, incident.clock,
        fmt::format("{}: body {} {}", moment(incident.clock), incident.body + 1, what));
  };
  switch (incident.kind) {
    case Incident::Kind::not_finite:
      return ruin(Cause::collision,
                  "has come too close to another, and its motion is no longer finite");
    case Incident::Kind::vanishing_step:
      return ruin(Cause::collision,
                  "is colliding with another, and the step has shrunk to nothing");
    case Incident::Kind::endless_step:
      return {Cause::no_force, 0, incident.clock,
              "no body pulls on another, so nothing sets the step"};
    case Incident::Kind::close_pass:
      return ruin(Cause::close_pass,
                  fmt::format("passes too close to another for the step, which puts its orbit off "
                              "by about {}",
                              percent(incident.size)));
    case Incident::Kind::rough_step:
      break;
  }
  return ruin(Cause::long_step,
              fmt::format("is in an encounter for which the step is too long, and which puts its "
                          "orbit off by about {} in one step",
                          percent(incident.size)));
}

RuinedRun ruin_by_energy(double error, Clock clock, const Incident& roughest,
                         std::int64_t first_step) {
  std::string finding = fmt::format("{}: the energy has changed by {}, so the steps are too long",
                                    moment(clock), percent(error));
  if (roughest.size > 0) {
    finding += fmt::format(", {}most of all for body {} at {}",
                           first_step > 0 ? fmt::format("and since step {} ", first_step) : "",
                           roughest.body + 1, moment(roughest.clock));
  }
  return {Cause::long_step, static_cast<std::size_t>(roughest.body), roughest.clock, finding};
}

std::vector<Reference> references_for(std::span<const Body> bodies, const Model& model) {
  if (model.integrator > Integrator::hermite) return {};
  const Body centre = centre_of_mass(bodies);
  std::vector<Reference> references(bodies.size());
  // An added force leaves no orbit to measure against.
  if (centre.mass == 0 || model.added_force) return references;

  double radius = model.softening;
  for (const Body& body : bodies) {
    radius += body.mass / centre.mass * length(body.position - centre.position);
  }
  std::vector<double> squares;
  squares.reserve(bodies.size());
  double energy = 0;
  for (const Body& body : bodies) {
    const Vector velocity = body.velocity - centre.velocity;
    const double distance = radius + length(body.position - centre.position);
    const double depth = distance > 0 ? model.gravity * (centre.mass - body.mass) / distance : 0;
    squares.push_back(dot(velocity, velocity) + depth);
    energy += body.mass * squares.back();
  }
  // In a cluster of like stars a rough encounter or two is no ruin, and the total tells of more.
  const double light = 0.1 * energy / static_cast<double>(bodies.size());
  const std::vector<Body> hosts = hosts_among(bodies);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    if (bodies[i].mass * squares[i] > light || squares[i] == 0) continue;
    const Body* const host = host_of(bodies[i], hosts, model.softening);
    if (host != nullptr) references[i] = orbit_around(*host, bodies[i], model);
    references[i].speed = std::min(references[i].speed, std::sqrt(squares[i]));
  }
  return references;
}

StepCheck::StepCheck(const Model& model, Vector drift, std::vector<Reference> references)
    : is_hermite_(model.integrator == Integrator::hermite),
      max_energy_error_(model.max_energy_error),
      tolerance_((is_hermite_ ? 1 : 10) * model.max_energy_error),
      softening_(model.softening),
      drift_(drift),
      references_(std::move(references)) {
  safe_kicks2_.reserve(references_.size());
  const double safe = (is_hermite_ ? std::sqrt(tolerance_) : tolerance_) / 2;
  for (const Reference& each : references_) safe_kicks2_.push_back(std::pow(safe * each.speed, 2));
}

void StepCheck::inspect_start(Clock clock) {
  for (std::size_t i = 0; i < references_.size(); ++i) {
    const double error = references_[i].start_error;
    if (error > max_energy_error_) report(Incident::Kind::rough_step, i, clock, error);
  }
}

void StepCheck::look_closer(std::size_t i, const Body& body, Vector before, Vector after, double dt,
                            Clock clock) {
  if (!is_finite(after)) return report(Incident::Kind::not_finite, i, clock);
  const Vector change = after - before;
  const double kick2 = dot(change * dt, change * dt);
  if (kick2 * body.mass > roughest_.size) {
    roughest_ = {Incident::Kind::rough_step, static_cast<std::int64_t>(i), clock,
                 kick2 * body.mass};
  }
  // Within a softening length the field is smooth, however it turns.
  if (kick2 <= safe_kicks2_[i] || length((body.velocity - drift_) * dt) < softening_) return;
  const double share = 2 * length(change) / (length(before) + length(after));
  const double kick = std::sqrt(kick2) / references_[i].speed;
  const double error = share * kick * (is_hermite_ ? 2 * kick : 1);
  if (error > tolerance_) report(Incident::Kind::rough_step, i, clock, error);
}

void StepCheck::report(Incident::Kind kind, std::size_t body, Clock clock, double size) {
  if (!ruin_) ruin_ = {kind, static_cast<std::int64_t>(body), clock, size};
}

}  // namespace orrery::gravity
