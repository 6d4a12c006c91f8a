#include "cli/nbody/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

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
  const std::optional<double> implied = units.constant ? units.constant : units.gravity();
  if (settings.gravity) {
    if (implied && std::abs(*settings.gravity / *implied - 1) > 0.01) {
      cli::warn(fmt::format("--G is {}, but {} G is {}", *settings.gravity,
                            units.constant ? "the file's own" : "in the header's units", *implied));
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
  if (units.gravity()) job.time_unit = units.time();
}

void take_gravity_from(orrery::io::SnapshotLabels labels, const Settings& settings, Job& job) {
  if (!settings.gravity && (!labels.gravity || labels.is_comoving)) {
    const std::string doubt = fmt::format(
        "{}: {}", *settings.file,
        labels.is_comoving ? "it is comoving, but there is no expansion here, nor a periodic box; "
                             "to take its numbers as they are, give --G"
                           : "it states neither G nor its units; give --G, which is 43007.1 in "
                             "GADGET's usual kpc, 1e10 Msun and km/s");
    refuse_if(settings.steps != 0, doubt);
    cli::warn(fmt::format("{} (the energies take it to be {})", doubt, labels.gravity.value_or(1)));
  }
  job.model.gravity = labels.gravity.value_or(1);
  if (labels.units)
    job.time_unit = fmt::format("{:g} s", labels.units->length / labels.units->speed);
  job.outputs.labels = std::move(labels);
}

Job read(const Settings& settings) {
  Reading reading = settings.reading;
  reading.softened = settings.softening > 0;
  BodyFile file = read_bodies(*settings.file, reading);
  refuse_if(!settings.steps && !settings.until, "say how long to run, with --steps N or --until T");
  Job job{{.bodies = std::move(file.bodies)}, settings.outputs, file.columns};
  job.outputs.units = file.units;
  job.outputs.labels.units = file.units.in_cgs();
  if (file.labels) take_gravity_from(std::move(*file.labels), settings, job);
  const bool tells_of_g = file.units.are_stated() || file.units.constant;
  if (tells_of_g) take_gravity_from(file.units, settings, job);
  refuse_if(!tells_of_g && !file.stray_unit.empty() && !settings.gravity,
            fmt::format("{}: the text above the rows mentions '{}', so G may not be 1; give --G, "
                        "or a unit with each heading, as in x (au)",
                        *settings.file, file.stray_unit));
  return job;
}

bool only_kicks(Integrator integrator) {
  return integrator == Integrator::leapfrog || integrator == Integrator::euler;
}

void check_flags(const Settings& settings) {
  refuse_if(settings.file.has_value() == settings.generator.has_value(),
            "give either a FILE of bodies or --generate; see orrery nbody --help");
  refuse_if(settings.steps && settings.until, "give either --steps or --until, not both");
  refuse_if(settings.bodies && settings.generator != Generator::plummer &&
                settings.generator != Generator::galaxies,
            "--bodies goes only with --generate plummer or galaxies");
  refuse_if(settings.dt.value_or(0) < 0 && settings.until > 0,
            "a negative --dt runs backwards from time 0, so --until has to be negative too");

  const Integrator integrator = settings.integrator.value_or(Integrator::leapfrog);
  const bool hermite = integrator == Integrator::hermite;
  refuse_if(
      settings.accuracy && (settings.dt || !hermite) && integrator != Integrator::block_hermite,
      "--accuracy goes only with --integrator hermite, without --dt, or with block-hermite");
  refuse_if(settings.force_error && settings.method == Method::direct,
            "--force-error goes only with --method tree; direct sums are exact to rounding");
  refuse_if((settings.force_error || settings.method == Method::tree) && !only_kicks(integrator),
            "the tree goes only with --integrator leapfrog or euler");
  refuse_if(settings.precision == Precision::f32 && !only_kicks(integrator) && !hermite,
            fmt::format("--precision f32 does not go with --integrator {}", name_of(integrator)));
}

Method method_for(const Settings& settings, std::size_t bodies, Integrator integrator) {
  constexpr std::size_t crowd = 50'000;
  const bool is_crowded =
      settings.generator && bodies > crowd && only_kicks(integrator) && !settings.tour;
  return settings.method.value_or(is_crowded || settings.force_error ? Method::tree
                                                                     : Method::direct);
}

/// A generated crowd keeps the step that it comes with, as does any system without `--until`.
bool leaves_the_choice(const Settings& settings) {
  return settings.until && !settings.dt && !settings.integrator &&
         settings.generator != Generator::plummer && settings.generator != Generator::galaxies;
}

void check_model(const gravity::Model& model) {
  const bool has_step = model.dt != 0 || gravity::Clock().has_passed(model.end);
  if (model.method == Method::tree) {
    refuse_if(!has_step && model.softening == 0,
              "give the time step with --dt, or a --softening, from which the tree chooses one");
  } else {
    refuse_if(!has_step && only_kicks(model.integrator),
              "give the time step with --dt; or give --until and no --integrator, to have both "
              "chosen; or let --integrator hermite choose it");
  }
  refuse_if(model.integrator == Integrator::wisdom_holman && model.softening > 0,
            "--integrator wisdom-holman follows Kepler orbits, and so needs --softening 0");
  refuse_if(
      model.tour == orrery::graph::Tour::cube && model.blocks != 0 &&
          !std::has_single_bit(static_cast<unsigned>(model.blocks)),
      fmt::format("--schedule cube needs --blocks to be a power of two, not {}", model.blocks));
}

void mention_the_tree(const Settings& settings, const Job& job) {
  const gravity::Model& model = job.model;
  if (model.method == Method::tree && !model.uses_tree()) {
    cli::warn(fmt::format("the tree cannot promise less than {}, so every pair is summed",
                          gravity::least_tree_error));
  }
  if (settings.method || model.method == Method::tree) return;
  const auto count = static_cast<double>(job.bodies.size());
  const double massive =
      count - static_cast<double>(std::ranges::count(job.bodies, 0.0, &Body::mass));
  const double steps =
      std::min(static_cast<double>(model.end.step), std::abs(model.end.time / model.dt));
  if (massive < 8000 || massive * count * (steps + 2) < 1e10) return;
  cli::warn(fmt::format(
      "every pair of these {} bodies is summed at each step; --method tree would be about {:.0f} "
      "times as fast, with errors of up to {}",
      job.bodies.size(), massive / 3000, model.force_error));
}

gravity::Model model_for(const Settings& settings, const Job& job) {
  gravity::Model model = job.model;
  model.integrator = settings.integrator.value_or(model.integrator);
  model.method = method_for(settings, job.bodies.size(), model.integrator);
  model.force_error = settings.force_error.value_or(model.force_error);
  model.precision = settings.precision;
  model.softening = settings.softening.value_or(model.softening);
  model.gravity = settings.gravity.value_or(model.gravity);
  model.accuracy = settings.accuracy.value_or(model.accuracy);
  model.dt = settings.dt.value_or(only_kicks(model.integrator) ? model.dt : 0);
  model.max_energy_error = settings.max_energy_error.value_or(model.max_energy_error);
  model.blocks = settings.blocks.value_or(0);
  model.tour = settings.tour.value_or(model.tour);
  if (model.dt < 0 && std::isfinite(model.end.time)) model.end.time *= -1;  // A generator's own.
  if (settings.steps) model.end = gravity::at_step(*settings.steps);
  if (settings.until) model.end = gravity::at_time(*settings.until);
  if (leaves_the_choice(settings)) model = gravity::with_best_integrator(job.bodies, model);

  check_model(model);
  try {
    return gravity::settled(job.bodies, model);
  } catch (const std::invalid_argument& nonsense) {
    throw orrery::io::InputError(nonsense.what());
  }
}

}  // namespace

Job prepare(const Settings& settings, std::uint64_t seed) {
  check_flags(settings);
  Job job = settings.file ? read(settings) : Job{generate(settings, seed), settings.outputs};
  if (settings.generator && settings.checkpoints.resume) {
    Settings plain = settings;
    plain.integrator = settings.integrator.value_or(job.model.integrator);
    if (!settings.force_error) plain.method = settings.method.value_or(Method::direct);
    job.plain_model = model_for(plain, job);
  }
  job.model = model_for(settings, job);
  // A G that was only assumed is not passed on.
  if (settings.gravity || job.outputs.labels.counts.empty()) {
    job.outputs.labels.gravity = job.model.gravity;
  }
  // A table that needed --G gives one like itself. Any other G would be lost on the way.
  Units& units = job.outputs.units;
  if (units.constant || !settings.gravity) units.constant = job.outputs.labels.gravity;
  mention_the_tree(settings, job);
  return job;
}

}  // namespace nbody
