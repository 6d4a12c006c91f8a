// Whole runs of the integrators that choose or split their steps.

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

#include <orrery/gravity.hpp>
#include <orrery/random.hpp>
#include <orrery/runtime.hpp>

#include "parts.hpp"
#include "peers.hpp"

namespace bench {
namespace {

using gravity::Body;
using gravity::Integrator;
using gravity::Model;
using gravity::Vector;
using Bodies = std::vector<Body>;

/// In au and years, with G in the masses.
Bodies outer_planets() {
  const gravity::Scenario all = gravity::solar_system();
  Bodies bodies{all.bodies[0], all.bodies[5], all.bodies[6], all.bodies[7], all.bodies[8]};
  for (Body& body : bodies) body.mass *= all.model.gravity;
  return bodies;
}

long double energy_of(const Bodies& bodies) {
  long double energy = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    energy += bodies[i].mass * dot(bodies[i].velocity, bodies[i].velocity) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      energy -= bodies[i].mass * bodies[j].mass / length(bodies[i].position - bodies[j].position);
    }
  }
  return energy;
}

double energy_error(const Bodies& start, const Ending& ending) {
  return static_cast<double>(std::abs((energy_of(ending.bodies) / energy_of(start)) - 1));
}

orrery::Task<Ending> simulate(const Bodies& bodies, Model model) {
  gravity::Simulation simulation = co_await gravity::Simulation::start(bodies, model);
  co_await simulation.finish();
  Ending ending{simulation.stepping().wall.count()};
  ending.bodies = co_await simulation.bodies();
  co_return ending;
}

Ending ours(const Bodies& bodies, const Model& model) {
  return orrery::Runtime().run([&] { return simulate(bodies, model); });
}

Ending whfast(const Bodies& bodies, const char* kernel, double dt, double until) {
  return rebound(bodies,
                 {"whfast", kernel, fmt::to_string(dt), fmt::to_string(std::llround(until / dt))});
}

Model map_until(double dt, double until) {
  return {.integrator = Integrator::wisdom_holman,
          .dt = dt,
          .end = gravity::at_step(std::llround(until / dt))};
}

/// A map's energy swings, so its error is the root mean square over runs of several lengths.
double typical_error(const Bodies& bodies, const std::function<Ending(double)>& run_until) {
  constexpr int runs = 8;
  double sum = 0;
  for (int run = 0; run < runs; ++run) {
    sum += std::pow(energy_error(bodies, run_until(5000 + (613 * run))), 2);
  }
  return std::sqrt(sum / runs);
}

void against_whfast(Report& report, const char* kernel) {
  const std::string name = fmt::format("outer planets, WHFast's {} kernel", kernel);
  if (!report.wants(name)) return;
  const Bodies bodies = outer_planets();
  constexpr double peer_dt = 0.25;
  constexpr double years = 1e5;
  const double peer_error =
      typical_error(bodies, [&](double until) { return whfast(bodies, kernel, peer_dt, until); });
  double dt = 1;
  double error = HUGE_VAL;
  while (error > peer_error) {
    dt *= 0.95;
    error = typical_error(bodies, [&](double until) { return ours(bodies, map_until(dt, until)); });
  }
  Row row = compare(
      name, 1.2, [&] { return ours(bodies, map_until(dt, years)).seconds; },
      {{"WHFast", [&] { return whfast(bodies, kernel, peer_dt, years).seconds; }}}, 3);
  row.figures.insert({{"dt", dt}, {"energy_error", error}, {"peer_energy_error", peer_error}});
  report.add(row);
}

void against_ias15(Report& report) {
  const std::string name = "outer planets, to rounding";
  if (!report.wants(name)) return;
  const Bodies bodies = outer_planets();
  const Model model{.integrator = Integrator::gauss_legendre, .end = gravity::at_time(1e4)};
  Ending own;
  Ending peer;
  Row row = compare(
      name, 1.2, [&] { return (own = ours(bodies, model)).seconds; },
      {{"IAS15", [&] { return (peer = rebound(bodies, {"ias15", "1e4"})).seconds; }}}, 3);
  row.figures["energy_error"] = energy_error(bodies, own);
  row.figures["peer_energy_error"] = energy_error(bodies, peer);
  row.figures["jupiter_apart_au"] = length(own.bodies[1].position - peer.bodies[1].position);
  report.add(row);
}

void with_test_particles(Report& report) {
  const std::string name = "outer planets and 10000 test particles";
  if (!report.wants(name)) return;
  Bodies bodies = outer_planets();
  const Body sun = bodies[0];
  for (int i = 0; i < 10'000; ++i) {
    orrery::Random random(1, i);
    const double radius = i % 2 == 0 ? random.uniform(2.1, 3.2) : random.uniform(40, 48);
    const double angle = random.uniform(0, 2 * std::numbers::pi);
    const Vector out{std::cos(angle), std::sin(angle), 0};
    const Vector along{-out.y, out.x, random.normal(0, 0.1)};
    const double speed = std::sqrt(sun.mass / radius) * random.uniform(0.95, 1.05);
    bodies.push_back({0, sun.position + out * radius, sun.velocity + along * speed});
  }
  constexpr double dt = 0.125;
  constexpr double years = 50;
  Ending own;
  Ending peer;
  Row row = compare(
      name, 3, [&] { return (own = ours(bodies, map_until(dt, years))).seconds; },
      {{"WHFast", [&] { return (peer = whfast(bodies, "default", dt, years)).seconds; }}}, 3);
  std::vector<double> gaps(bodies.size());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    gaps[i] = length(own.bodies[i].position - peer.bodies[i].position);
  }
  if (!(median(gaps) < 1e-4)) throw std::runtime_error("the test particles are elsewhere");
  report.add(row);
}

void with_a_hard_binary(Report& report) {
  const std::string name = "cluster of 1000 with a hard binary";
  if (!report.wants(name)) return;
  // Its binding energy is 30 times that of an average star's motion.
  Bodies bodies = gravity::plummer(1000, 1).bodies;
  constexpr double axis = 6.7e-5;
  const Vector half_speed{0, std::sqrt(2 * bodies[0].mass / axis) / 2, 0};
  bodies[1] = {bodies[0].mass, bodies[0].position + Vector{axis, 0, 0},
               bodies[0].velocity + half_speed};
  bodies[0].velocity -= half_speed;

  const Model shared{
      .integrator = Integrator::hermite, .accuracy = 0.1, .end = gravity::at_time(1e-3)};
  const double peer_error = energy_error(bodies, ours(bodies, shared));
  Model blocks = shared;
  blocks.integrator = Integrator::block_hermite;
  blocks.accuracy = 0.2;
  double error = HUGE_VAL;
  while (error > peer_error) {
    blocks.accuracy *= 0.9;
    error = energy_error(bodies, ours(bodies, blocks));
  }
  Row row = compare(
      name, 30, [&] { return ours(bodies, blocks).seconds; },
      {{"Orrery's shared step", [&] { return ours(bodies, shared).seconds; }}}, 3);
  row.figures.insert({{"energy_error", error}, {"peer_energy_error", peer_error}});
  report.add(row);
}

}  // namespace

void orbit_rows(Report& report) {
  against_whfast(report, "default");
  against_whfast(report, "lazy");
  against_ias15(report);
  with_test_particles(report);
  with_a_hard_binary(report);
}

}  // namespace bench
