#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <orrery/gravity/systems.hpp>

#include "cli/loop_job.hpp"
#include "cli/nbody/read_bodies.hpp"
#include "cli/nbody/recorders.hpp"

namespace nbody {

using orrery::gravity::Integrator;
using orrery::gravity::Method;
using orrery::gravity::Precision;

enum class Generator { plummer, galaxies, solar_system, figure_eight };

/// What the user said on the command line.
struct Settings {
  std::optional<std::string> file;
  Reading reading;
  std::optional<Generator> generator;
  std::optional<std::int64_t> bodies;

  std::optional<double> dt;
  std::optional<std::int64_t> steps;
  std::optional<double> until;
  std::optional<double> accuracy;
  std::optional<double> softening;
  std::optional<double> gravity;
  std::optional<double> max_energy_error;
  std::optional<Integrator> integrator;
  std::optional<Method> method;
  std::optional<double> force_error;
  Precision precision = Precision::f64;
  std::optional<int> blocks;
  std::optional<orrery::graph::Tour> tour;

  Outputs outputs;
  orrery::RunOptions checkpoints;
};

/// What is to be run, and written.
struct Job : orrery::gravity::Scenario {
  Outputs outputs;
  std::string columns;    ///< Those taken from a file.
  std::string time_unit;  ///< If G comes from a header's units.
  /// For a generated system that resumes: its model with neither tree nor integrator chosen for it.
  std::optional<orrery::gravity::Model> plain_model;
};

/// Reads or generates the bodies, and fills in what was left unsaid. Throws an `InputError`.
Job prepare(const Settings& settings, std::uint64_t seed);

}  // namespace nbody
