#include "cli/nbody/settings.hpp"

#include <fmt/core.h>

#include <bit>

#include "cli/nbody/read_bodies.hpp"
#include <orrery/io/input_error.hpp>

namespace nbody {
namespace {

void refuse_if(bool wrong, const std::string& cause) {
  if (wrong) throw orrery::io::InputError(cause);
}

Scenario generate(const Settings& settings, std::uint64_t seed) {
  refuse_if(!settings.columns.empty(),
            "--columns describes a FILE, and does not go with --generate");
  if (settings.generator == Generator::plummer) {
    return plummer(settings.bodies.value_or(1024), seed);
  }
  if (settings.generator == Generator::galaxies) {
    refuse_if(settings.bodies == 1, "two galaxies need --bodies 2 or more");
    return galaxies(settings.bodies.value_or(10'000), seed);
  }
  return settings.generator == Generator::solar_system ? solar_system() : figure_eight();
}

Scenario read(const Settings& settings) {
  const Reading reading{.columns = settings.columns, .softened = settings.softening > 0};
  Scenario scenario{.bodies = read_bodies(*settings.file, reading)};
  refuse_if(!settings.steps && !settings.until, "say how long to run, with --steps N or --until T");
  refuse_if(!settings.dt && settings.integrator != Integrator::hermite && settings.steps != 0,
            "give the time step with --dt, or let --integrator hermite choose it");
  return scenario;
}

}  // namespace

Scenario prepare(const Settings& settings, std::uint64_t seed) {
  const bool hermite = settings.integrator == Integrator::hermite;
  refuse_if(settings.file.has_value() == settings.generator.has_value(),
            "give either a FILE of bodies or --generate; see orrery nbody --help");
  refuse_if(settings.steps && settings.until, "give either --steps or --until, not both");
  refuse_if(settings.bodies && settings.generator != Generator::plummer &&
                settings.generator != Generator::galaxies,
            "--bodies goes only with --generate plummer or galaxies");
  refuse_if(settings.accuracy && (settings.dt || !hermite),
            "--accuracy goes only with --integrator hermite, without --dt");

  Scenario scenario = settings.file ? read(settings) : generate(settings, seed);
  Model& model = scenario.model;
  model.integrator = settings.integrator;
  model.precision = settings.precision;
  model.softening = settings.softening.value_or(model.softening);
  model.gravity = settings.gravity.value_or(model.gravity);
  model.accuracy = settings.accuracy.value_or(model.accuracy);
  model.dt = settings.dt.value_or(hermite ? 0 : model.dt);
  if (settings.steps) model.end = at_step(*settings.steps);
  if (settings.until) model.end = at_time(*settings.until);

  model.blocks = settings.blocks.value_or(default_blocks(scenario.bodies.size()));
  model.tour = settings.tour.value_or(model.tour);
  refuse_if(
      model.tour == orrery::graph::Tour::cube &&
          !std::has_single_bit(static_cast<unsigned>(model.blocks)),
      fmt::format("--schedule cube needs --blocks to be a power of two, not {}", model.blocks));
  return scenario;
}

}  // namespace nbody
