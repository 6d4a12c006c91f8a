#include "cli/nbody/settings.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include <orrery/io/input_error.hpp>

namespace nbody {
namespace {

namespace gravity = orrery::gravity;

void refuse_if(bool wrong, const std::string& cause) {
  if (wrong) throw orrery::io::InputError(cause);
}

gravity::Scenario generate(const Settings& settings, std::uint64_t seed) {
  const Reading& reading = settings.reading;
  refuse_if(!reading.columns.empty() || !reading.where.empty() || reading.has_header.has_value(),
            "--columns, --where and --header describe a FILE, and do not go with --generate");
  if (settings.generator == Generator::plummer) {
    return gravity::plummer(settings.bodies.value_or(1024), seed);
  }
  if (settings.generator == Generator::galaxies) {
    refuse_if(settings.bodies == 1, "two galaxies need --bodies 2 or more");
    return gravity::galaxies(settings.bodies.value_or(10'000), seed);
  }
  return settings.generator == Generator::solar_system ? gravity::solar_system()
                                                       : gravity::figure_eight();
}

void take_gravity_from(const Units& units, const Settings& settings, Job& job) {
  const std::optional<double> implied = units.gravity();
  if (settings.gravity) {
    if (implied && std::abs(*settings.gravity / *implied - 1) > 0.01) {
      cli::warn(
          fmt::format("--G is {}, but in the header's units G is {}", *settings.gravity, *implied));
    }
    return;
  }
  const auto stated = [](const std::string& unit) {
    return unit.empty() ? "no unit" : fmt::format("'{}'", unit);
  };
  refuse_if(
      !implied,
      fmt::format("{}: the header has masses in {}, lengths in {} and speeds in {}, from "
                  "which G does not follow; give --G, or units such as Msun, au and au/yr",
                  *settings.file, stated(units.mass), stated(units.length), stated(units.speed)));
  job.model.gravity = *implied;
  job.time_unit = units.time();
}

Job read(const Settings& settings) {
  Reading reading = settings.reading;
  reading.softened = settings.softening > 0;
  BodyFile file = read_bodies(*settings.file, reading);
  refuse_if(!settings.steps && !settings.until, "say how long to run, with --steps N or --until T");
  refuse_if(!settings.dt && settings.integrator != Integrator::hermite && settings.steps != 0,
            "give the time step with --dt, or let --integrator hermite choose it");
  Job job{{.bodies = std::move(file.bodies)}, settings.outputs, file.columns};
  job.outputs.units = file.units;
  if (file.units.are_stated()) take_gravity_from(file.units, settings, job);
  refuse_if(!file.units.are_stated() && !file.stray_unit.empty() && !settings.gravity,
            fmt::format("{}: the text above the rows mentions '{}', so G may not be 1; give --G, "
                        "or a unit with each heading, as in x (au)",
                        *settings.file, file.stray_unit));
  return job;
}

}  // namespace

Job prepare(const Settings& settings, std::uint64_t seed) {
  const bool hermite = settings.integrator == Integrator::hermite;
  refuse_if(settings.file.has_value() == settings.generator.has_value(),
            "give either a FILE of bodies or --generate; see orrery nbody --help");
  refuse_if(settings.steps && settings.until, "give either --steps or --until, not both");
  refuse_if(settings.bodies && settings.generator != Generator::plummer &&
                settings.generator != Generator::galaxies,
            "--bodies goes only with --generate plummer or galaxies");
  refuse_if(settings.accuracy && (settings.dt || !hermite),
            "--accuracy goes only with --integrator hermite, without --dt");
  refuse_if(settings.dt.value_or(0) < 0 && settings.until > 0,
            "a negative --dt runs backwards from time 0, so --until has to be negative too");

  Job job = settings.file ? read(settings) : Job{generate(settings, seed), settings.outputs};
  gravity::Model& model = job.model;
  model.integrator = settings.integrator;
  model.precision = settings.precision;
  model.softening = settings.softening.value_or(model.softening);
  model.gravity = settings.gravity.value_or(model.gravity);
  model.accuracy = settings.accuracy.value_or(model.accuracy);
  model.dt = settings.dt.value_or(hermite ? 0 : model.dt);
  model.max_energy_error = settings.max_energy_error.value_or(model.max_energy_error);
  if (model.dt < 0 && std::isfinite(model.end.time)) model.end.time *= -1;  // A generator's own.
  if (settings.steps) model.end = gravity::at_step(*settings.steps);
  if (settings.until) model.end = gravity::at_time(*settings.until);
  if (model.runs_backwards() && model.dt > 0) model.dt *= -1;

  model.blocks = settings.blocks.value_or(gravity::default_blocks(job.bodies.size()));
  model.tour = settings.tour.value_or(model.tour);
  refuse_if(
      model.tour == orrery::graph::Tour::cube &&
          !std::has_single_bit(static_cast<unsigned>(model.blocks)),
      fmt::format("--schedule cube needs --blocks to be a power of two, not {}", model.blocks));
  return job;
}

}  // namespace nbody
