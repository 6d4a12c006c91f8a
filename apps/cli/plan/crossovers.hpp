#pragma once

#include <orrery/graph/cost.hpp>

#include <span>
#include <string>
#include <vector>

#include <orrery/io/line_plot.hpp>

namespace plan {

/// From blocks of `bytes` on, the schedule `name` is the cheapest.
struct Crossover {
  std::size_t bytes = 0;
  std::string name;
};

std::vector<Crossover> find_crossovers(std::span<const orrery::graph::Candidate> candidates,
                                       const orrery::graph::Speed& speed);

/// Predicted time against block size, up to well past `bytes` and the last crossover.
orrery::io::LinePlot plot_times(std::span<const orrery::graph::Candidate> candidates,
                                const orrery::graph::Speed& speed, std::size_t bytes);

}  // namespace plan
