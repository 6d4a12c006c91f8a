#include <algorithm>
#include <cstring>

#include "gravity/runs.hpp"
#include "gravity/shapes.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"

namespace {

using namespace orrery::gravity;
using test::Bodies;

struct Outcome {
  std::vector<Field> fields;
  double reported_error = 0;
};

orrery::Task<Outcome> look(const Bodies& bodies, Model model) {
  const Simulation simulation = co_await Simulation::start(bodies, model);
  Outcome outcome;
  outcome.fields = co_await simulation.field();
  outcome.reported_error = co_await simulation.force_error();
  co_return outcome;
}

Outcome outcome_of(const Bodies& bodies, const Model& model, const orrery::Options& options = {}) {
  return orrery::Runtime(options).run([&] { return look(bodies, model); });
}

struct Errors {
  double acceleration = 0;
  double potential = 0;
};

/// The 99th percentiles, against the direct sums that forces_test.cpp checks.
Errors errors_of(const std::vector<Field>& fields, const std::vector<Field>& truths) {
  std::vector<double> pulls;
  std::vector<double> depths;
  for (std::size_t i = 0; i < truths.size(); ++i) {
    const auto share = [](double miss, double size) { return miss == 0 ? 0 : miss / size; };
    pulls.push_back(share(length(fields[i].acceleration - truths[i].acceleration),
                          length(truths[i].acceleration)));
    depths.push_back(
        share(std::abs(fields[i].potential - truths[i].potential), -truths[i].potential));
  }
  REQUIRE(std::ranges::all_of(pulls, [](double error) { return std::isfinite(error); }));
  std::ranges::sort(pulls);
  std::ranges::sort(depths);
  return {pulls[pulls.size() * 99 / 100], depths[depths.size() * 99 / 100]};
}

/// Heaps at one place, lines, planes and grids, of any size and anywhere, with masses of 0 among
/// others that span many decades.
Scenario awkward_system(int seed) {
  orrery::Random random(seed, 3);
  const double unit = std::pow(10, random.uniform(-30, 30));
  const auto count = static_cast<std::size_t>(std::pow(1500, std::sqrt(random.uniform())));
  const bool is_softened = random.chance(0.5);
  Scenario system{
      .model = {.softening = is_softened ? unit * std::pow(10, random.uniform(-9, 0)) : 0,
                .blocks = 1 + static_cast<int>(random.below(6)),
                .method = Method::tree,
                .force_error = random.chance(0.7) ? 5e-3 : 1e-4}};
  while (system.bodies.size() < count) {
    const Vector centre = Vector{random.normal(), random.normal(), random.normal()} *
                          std::pow(10, random.uniform(-2, 4));
    const double size = std::pow(10, random.uniform(-3, 1));
    const double decades = random.chance(0.5) ? 0 : 12;
    const std::uint64_t axes = is_softened ? random.below(4) : 1 + random.below(3);
    const bool is_grid = random.chance(0.5);
    for (std::size_t i = 0, end = 1 + random.below(count); i < end; ++i) {
      Vector at = centre;
      for (std::size_t axis = 0, rest = i; axis < axes; ++axis, rest /= 8) {
        const auto cell = static_cast<double>(axis + 1 < axes ? rest % 8 : rest);
        at[axis] += size * (is_grid ? cell : random.uniform());
      }
      const double mass = random.chance(0.1) ? 0 : std::pow(10, -decades * random.uniform());
      if (system.bodies.size() < count) system.bodies.push_back({mass * unit, at * unit});
    }
  }
  return system;
}

/// Of one body's field, against a plain sum. Where pulls cancel, as in a grid, no error of the
/// whole means anything, so it is measured against the sum of their sizes.
Errors plain_errors(const Scenario& system, std::size_t body, const Field& field) {
  Field truth;
  double gross = 0;
  for (const Body& other : system.bodies) {
    if (&other == &system.bodies[body] || other.mass == 0) continue;
    const Vector way = other.position - system.bodies[body].position;
    const double distance = std::hypot(length(way), system.model.softening);
    const Vector pull = way * (other.mass / (distance * distance * distance));
    truth.acceleration += pull;
    truth.potential -= other.mass / distance;
    gross += length(pull);
  }
  const auto share = [](double miss, double size) { return miss == 0 ? 0 : miss / size; };
  return {share(length(field.acceleration - truth.acceleration), gross),
          share(std::abs(field.potential - truth.potential), -truth.potential)};
}

}  // namespace

TEST_CASE("the tree keeps to the error that is asked for, whatever the shape") {
  const std::string shape = GENERATE(from_range(test::shapes));
  const Bodies bodies = test::shaped(shape, 5000);
  const std::vector<Field> truths = outcome_of(bodies, {}).fields;
  for (const double asked : {5e-3, 3e-4, least_tree_error}) {
    INFO(shape << " at " << asked);
    const Outcome outcome = outcome_of(bodies, {.method = Method::tree, .force_error = asked});
    const Errors errors = errors_of(outcome.fields, truths);
    CHECK(errors.acceleration < asked);
    CHECK(errors.potential < asked);
    CHECK(outcome.reported_error > errors.acceleration / 2);
    CHECK(outcome.reported_error < errors.acceleration * 2);
  }
}

TEST_CASE("the tree takes any softening, units and count, and bodies at one place") {
  const std::size_t count = GENERATE(1, 2, 70, 3000);
  const double softening = GENERATE(1e-9, 0.05, 30.0) * 1e19;
  Bodies bodies = test::shaped("masses", count);
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_heaped = i % 10 == 9;
    bodies[i] = {bodies[i].mass * 1e41,
                 bodies[is_heaped ? 9 : i].position * (is_heaped && i > 9 ? 1 : 1e19)};
  }
  Model model{.gravity = 6.674e-11, .softening = softening};
  const std::vector<Field> truths = outcome_of(bodies, model).fields;
  model.method = Method::tree;
  const std::vector<Field> fields = outcome_of(bodies, model).fields;
  INFO(count << " bodies, softened by " << softening);
  const Errors errors = errors_of(fields, truths);
  CHECK(errors.acceleration < 5e-3);
  CHECK(errors.potential < 5e-3);
}

TEST_CASE("the tree agrees with plain sums for awkward bodies, with the same bits on any nodes") {
  for (int seed = 0; seed < test::cases(40); ++seed) {
    const Scenario system = awkward_system(seed);
    const std::size_t count = system.bodies.size();
    const double asked = system.model.force_error;
    CAPTURE(seed, count, asked, system.model.softening);
    const auto fields_on = [&](int nodes) {
      const orrery::Options options{.nodes = nodes,
                                    .transport = orrery::Transport::emulated_switch};
      return outcome_of(system.bodies, system.model, options).fields;
    };
    const std::vector<Field> fields = fields_on(1);
    // One body in a hundred may miss what is asked for, but none by far.
    Errors worst;
    for (std::size_t body = 0; body < count; body += 1 + (count / 100)) {
      const Errors errors = plain_errors(system, body, fields[body]);
      REQUIRE(std::isfinite(fields[body].potential + length(fields[body].acceleration)));
      worst = {std::max(worst.acceleration, errors.acceleration),
               std::max(worst.potential, errors.potential)};
    }
    CHECK(worst.acceleration < 5 * asked);
    CHECK(worst.potential < 5 * asked);
    const std::vector<Field> shared = fields_on(std::array{2, 3, 5}[seed % 3]);
    CHECK(std::ranges::equal(fields, shared, [](const Field& one, const Field& other) {
      return one.acceleration == other.acceleration && one.potential == other.potential;
    }));
  }
}

TEST_CASE("the tree's forces add up to nothing") {
  const Bodies bodies = test::shaped("masses", 4000);
  const std::vector<Field> fields = outcome_of(bodies, {.method = Method::tree}).fields;
  Vector net;
  double gross = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    net += fields[i].acceleration * bodies[i].mass;
    gross += length(fields[i].acceleration) * bodies[i].mass;
  }
  CHECK(length(net) < 2e-8 * gross);
}

TEST_CASE("the tree gives the same bits on any nodes, workers and transport") {
  const Bodies bodies = test::shaped(GENERATE("clumps", "tracers"), 6000);
  const Model model{.softening = 1e-3,
                    .dt = 1e-5,
                    .end = at_step(3),
                    .blocks = 6,
                    .method = Method::tree,
                    .force_error = GENERATE(5e-3, 3e-4)};
  const Bodies expected = test::end_of(bodies, model);
  for (const orrery::Options& options :
       {orrery::Options{.nodes = 2},
        {.nodes = 3},
        {.nodes = 1, .workers = 3},
        {.nodes = 5, .transport = orrery::Transport::emulated_switch}}) {
    CHECK(
        (orrery::Runtime(options).run([&] { return test::simulate(bodies, model); }) == expected));
  }
}

TEST_CASE("the tree chooses steps that follow the direct sums") {
  Scenario scenario = galaxies(1500, 1);
  scenario.model.dt = 0.005;
  scenario.model.end = at_time(0.5);
  const Bodies truth = test::end_of(scenario.bodies, scenario.model);
  scenario.model.method = Method::tree;
  const Bodies end =
      test::end_of(scenario.bodies, with_best_integrator(scenario.bodies, scenario.model));
  double worst = 0;
  for (std::size_t i = 0; i < end.size(); ++i) {
    worst = std::max(worst, length(end[i].position - truth[i].position));
  }
  CHECK(worst < 5e-3);
}
