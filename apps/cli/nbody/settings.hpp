#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/checkpoints.hpp"
#include "cli/nbody/generators.hpp"
#include "cli/nbody/recorders.hpp"

namespace nbody {

enum class Generator { plummer, galaxies, solar_system, figure_eight };

/// What the user said on the command line.
struct Settings {
  std::optional<std::string> file;
  std::string columns;
  std::optional<Generator> generator;
  std::optional<std::int64_t> bodies;

  std::optional<double> dt;
  std::optional<std::int64_t> steps;
  std::optional<double> until;
  std::optional<double> accuracy;
  std::optional<double> softening;
  std::optional<double> gravity;
  Integrator integrator = Integrator::leapfrog;
  Precision precision = Precision::f64;
  std::optional<int> blocks;
  std::optional<orrery::graph::Tour> tour;

  Outputs outputs;
  cli::CheckpointSettings checkpoints;
};

/// Reads or generates the bodies, and fills in what was left unsaid. Throws an `InputError`.
Scenario prepare(const Settings& settings, std::uint64_t seed);

}  // namespace nbody
