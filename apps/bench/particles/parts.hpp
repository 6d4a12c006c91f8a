#pragma once

#include <orrery/layout.hpp>
#include <orrery/task.hpp>

#include "harness/report.hpp"

// The examples' models.
orrery::Task<double> flocking(double side, orrery::Index birds, std::uint64_t seed);
orrery::Task<double> schelling(int side, std::uint64_t seed);
orrery::Task<std::size_t> wolves_and_sheep(int side, std::uint64_t seed);
orrery::Task<double> melt(int cubes, double room, std::int64_t steps);

namespace bench::particles {

/// A model's figure, and the time from its making to that.
struct Outcome {
  double result = 0;
  double seconds = 0;
};

using Model = std::function<orrery::Task<double>()>;

Outcome run_on(int nodes, const Model& model);
/// Adds the row of two nodes against one, whose results have to have the same bits. Gives that.
double compare_nodes(Report& report, const std::string& name, const Model& model);

void measure_agents(Report& report);
void measure_melt(Report& report);

}  // namespace bench::particles
