#include <cmath>
#include <numbers>

#include <orrery/checkpoint.hpp>
#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

#include "gravity/runs.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery::gravity;
using Catch::Contains;
using orrery::Task;
using test::Bodies;
using test::end_of;
using test::resume;
using test::ruin_of;

/// Saves at the last moment that it shares with a longer run, or else after its end.
Task<> save(const Bodies& bodies, Model model, std::filesystem::path folder, bool in_time) {
  Simulation simulation = co_await Simulation::start(bodies, model);
  while (!simulation.has_reached(1) && !(in_time && simulation.is_about_to_land())) {
    co_await simulation.advance_towards(1);
  }
  CHECK(simulation.has_landed() == !in_time);
  co_await test::save(simulation, folder);
}

/// A star, 40 bodies on circles, and a last one that falls from 2 to 0.02, with a = 1.01.
Bodies with_comet(double mass) {
  Bodies bodies{{.mass = 1}};
  for (int i = 0; i < 40; ++i)
    bodies.push_back({mass, {0, 3.0 + i, 0}, {1 / std::sqrt(3.0 + i), 0, 0}});
  bodies.push_back({mass, {2, 0, 0}, {0, std::sqrt(1 - (1 / 1.01)), 0}});
  return bodies;
}

const double comet_period = 2 * std::numbers::pi * std::pow(1.01, 1.5);

}  // namespace

TEST_CASE("a light body that is thrown off its orbit ruins the run on any node count") {
  const Bodies bodies = with_comet(GENERATE(0.0, 1e-15));
  const Model model{
      .integrator = GENERATE(Integrator::leapfrog, Integrator::euler, Integrator::hermite),
      .dt = 0.005,
      .end = at_time(comet_period),
      .blocks = 5};
  const RuinedRun ruin = ruin_of(bodies, model);
  CHECK(ruin.cause == RuinedRun::Cause::long_step);
  CHECK(ruin.body == 41);
  CHECK(ruin.clock.time == Approx(comet_period / 2).margin(0.05));
  CHECK_THAT(ruin.what(), Contains("body 42 ") && Contains("shorter step"));
  for (const int nodes : {2, 3, 5}) CHECK(ruin_of(bodies, model, nodes).finding == ruin.finding);
}

TEST_CASE("a comet that passes is back after its period") {
  const Bodies bodies{with_comet(0).front(), with_comet(0).back()};
  const Integrator integrator = GENERATE(Integrator::leapfrog, Integrator::hermite);
  int passed = 0;
  for (int shortened = 0; shortened < 14; ++shortened) {
    const double dt = 0.01 / std::pow(1.5, shortened);
    try {
      const Bodies end =
          end_of(bodies, {.integrator = integrator, .dt = dt, .end = at_time(comet_period)});
      INFO("dt = " << dt);
      CHECK(length(end[1].position - bodies[1].position) < 0.1);
      ++passed;
    } catch (const RuinedRun& ruin) {
      CHECK(ruin.body == 1);
    }
  }
  CHECK(passed >= 4);
}

TEST_CASE("a comet that starts at its closest keeps its energy or ruins the run") {
  const Bodies bodies{{.mass = 1}, {0, {0, 0.2, 0}, {3.1, 0, 0}}};
  const auto energy = [](const Body& comet) {
    return dot(comet.velocity, comet.velocity) / 2 - 1 / length(comet.position);
  };
  const Integrator integrator =
      GENERATE(Integrator::leapfrog, Integrator::euler, Integrator::hermite);
  int passed = 0;
  for (const double dt : {0.04, 0.02, 0.01, 0.005, 0.003, 0.002, 0.001}) {
    try {
      const Bodies end = end_of(bodies, {.integrator = integrator, .dt = dt, .end = at_time(10)});
      INFO("dt = " << dt);
      CHECK(energy(end[1]) == Approx(energy(bodies[1])).epsilon(0.012));
      ++passed;
    } catch (const RuinedRun& ruin) {
      CHECK(ruin.body == 1);
    }
  }
  CHECK(passed >= 3);
}

TEST_CASE("a moon's steps are judged by its orbit around its planet") {
  const Bodies bodies{
      {.mass = 1}, {1e-5, {1, 0, 0}, {0, 1, 0}}, {1e-9, {1.004, 0, 0}, {0, 1.05, 0}}};
  Model model{.integrator = GENERATE(Integrator::leapfrog, Integrator::hermite),
              .dt = 0.15,
              .end = at_time(3)};
  CHECK(ruin_of(bodies, model).body == 2);
  model.dt = 0.01;
  const Bodies end = end_of(bodies, model);
  CHECK(length(end[2].position - end[1].position) == Approx(0.004).epsilon(0.05));
}

TEST_CASE("a change of the total energy names the body and the step to blame") {
  // The pair would meet at time 2.2214, and the first body is far off.
  const Bodies bodies{
      {1, {0, 900, 0}}, {1, {-1, 0, 0}, {0, 0.01, 0}}, {1, {1, 0, 0}, {0, -0.01, 0}}};
  Model model{.dt = 0.01, .end = at_time(4), .blocks = 3};
  const RuinedRun ruin = ruin_of(bodies, model, 2);
  CHECK(ruin.body >= 1);
  CHECK(ruin.clock.time == Approx(2.22).margin(0.03));
  CHECK_THAT(ruin.finding, Contains("step 400 ") && Contains("the energy has changed by"));

  model.end = at_time(1e15);
  CHECK_THAT(ruin_of(bodies, model).finding, Contains("the energy has changed by"));
  model.end = at_time(4);
  model.max_energy_error = 1e9;
  CHECK_NOTHROW(end_of(bodies, model));
}

TEST_CASE("ordinary systems raise no alarm") {
  Scenario tracers = plummer(300, 3);
  for (std::size_t i = 0; i < 300; ++i) tracers.bodies[i].mass *= i % 2 == 0 ? 2 : 0;
  Scenario stars = galaxies(300, 2);
  for (Body& body : stars.bodies) body.mass *= body.mass < 0.5 ? 1e-6 : 1;
  for (const Scenario& scenario :
       {tracers, stars, plummer(200, 1), galaxies(200, 1), solar_system(), figure_eight()}) {
    INFO(scenario.bodies.size() << " bodies");
    CHECK_NOTHROW(end_of(scenario.bodies, scenario.model));
  }
}

TEST_CASE("massless bodies at one place move as each would alone") {
  const Model model{.integrator = GENERATE(Integrator::leapfrog, Integrator::hermite),
                    .precision = GENERATE(Precision::f64, Precision::f32),
                    .dt = 0.001,
                    .end = at_time(0.5)};
  Bodies bodies(GENERATE(3, 70), {0, {1, 0, 0}, {0, 1, 0}});
  bodies[0] = {.mass = 1};
  const Bodies end = end_of(bodies, model);
  for (std::size_t i = 1; i < end.size(); ++i) {
    CHECK(length(end[i].position - Vector{std::cos(0.5), std::sin(0.5), 0}) < 1e-5);
  }
}

TEST_CASE("time can run backwards") {
  const Bodies bodies{{.mass = 1}, {0, {1, 0, 0}, {0, 1, 0}}};
  for (const Model& model :
       {Model{.dt = -0.001, .end = at_step(1500)}, Model{.dt = -0.0007, .end = at_time(-1.5)},
        Model{.integrator = Integrator::hermite, .end = at_time(-1.5)}}) {
    CHECK(length(end_of(bodies, model)[1].position - Vector{std::cos(1.5), -std::sin(1.5), 0}) <
          1e-5);
  }
}

TEST_CASE("a run that is carried past its end has the bits of an unbroken one") {
  const Bodies bodies = figure_eight().bodies;
  Model model =
      GENERATE(Model{.dt = 0.01}, Model{.integrator = Integrator::hermite, .accuracy = 0.05});
  model.blocks = 2;
  model.end = at_time(GENERATE(0.003, 0.777));
  const test::ScratchFolder folder;
  orrery::Runtime().run([&] { return save(bodies, model, folder.path(), true); });
  for (const double end : {model.end.time, 1.234}) {
    model.end = at_time(end);
    const Bodies resumed =
        orrery::Runtime({.nodes = 3}).run([&] { return resume(bodies, model, folder.path()); });
    CHECK(resumed == end_of(bodies, model));
  }
}

TEST_CASE("a state that is not on the way to the end is refused") {
  const Bodies bodies = figure_eight().bodies;
  const test::ScratchFolder folder;
  orrery::Runtime().run(
      [&] { return save(bodies, {.dt = 0.01, .end = at_time(0.777)}, folder.path(), false); });
  const auto resume_until = [&](double time) {
    orrery::Runtime().run(
        [&] { return resume(bodies, {.dt = 0.01, .end = at_time(time)}, folder.path()); });
  };
  CHECK_NOTHROW(resume_until(0.777));
  CHECK_THROWS_WITH(resume_until(1), Contains("cut short"));
  CHECK_THROWS_WITH(resume_until(0.5), Contains("this run ends at 0.5"));
  CHECK_THROWS_WITH(resume_until(-1), Contains("the other way"));
}

TEST_CASE("a state that was saved in more blocks is refused") {
  const test::ScratchFolder folder;
  const Bodies bodies = plummer(12, 1).bodies;
  Model model{.dt = 0.01, .blocks = 3};
  orrery::Runtime().run([&] { return save(bodies, model, folder.path(), true); });
  model.blocks = 2;
  CHECK_THROWS_WITH(orrery::Runtime().run([&] { return resume(bodies, model, folder.path()); }),
                    Contains("it was saved with 3 blocks, not 2"));
}

TEST_CASE("a model that makes no sense is refused") {
  const Bodies bodies = figure_eight().bodies;
  CHECK_THROWS_WITH(end_of(bodies, {.end = at_time(1)}), Contains("needs a dt"));
  CHECK_THROWS_WITH(end_of(bodies, {.dt = -1, .end = at_time(1)}), Contains("negative time"));
  CHECK_THROWS_WITH(end_of(bodies, {.blocks = 65536}), Contains("4096 blocks"));
  CHECK_THROWS_WITH(end_of({{.mass = -1}}, {}), Contains("masses of 0 or more"));
}
