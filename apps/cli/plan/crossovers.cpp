#include "cli/plan/crossovers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace plan {

namespace graph = orrery::graph;

std::vector<Crossover> find_crossovers(std::span<const graph::Candidate> candidates,
                                       const graph::Speed& speed) {
  // At sizes that cut into equal pieces the times are straight lines, so each candidate is the
  // cheapest over one interval at most.
  std::size_t unit = 1;
  for (const graph::Candidate& each : candidates) unit = std::lcm(unit, each.counts.pieces);
  const auto pick = [&](std::size_t units) { return cheapest(candidates, speed, units * unit); };
  constexpr std::size_t largest = std::size_t{1} << 40U;

  std::vector<Crossover> crossovers;
  for (std::size_t low = 1; pick(low) != pick(largest) && crossovers.size() < candidates.size();) {
    const std::size_t current = pick(low);
    std::size_t high = largest;
    while (high - low > 1) {
      const std::size_t middle = std::midpoint(low, high);
      (pick(middle) == current ? low : high) = middle;
    }
    crossovers.push_back({high * unit, candidates[pick(high)].schedule.name()});
    low = high;
  }
  return crossovers;
}

orrery::io::LinePlot plot_times(std::span<const graph::Candidate> candidates,
                                const graph::Speed& speed, std::size_t bytes) {
  orrery::io::LinePlot plot{.x = {"bytes a block", true}, .y = {"predicted seconds", true}};
  std::size_t widest = std::max<std::size_t>(bytes, 64);
  for (const Crossover& crossover : find_crossovers(candidates, speed)) {
    plot.marks.push_back({fmt::format("{} from {} B", crossover.name, crossover.bytes),
                          static_cast<double>(crossover.bytes)});
    widest = std::max(widest, crossover.bytes);
  }
  for (const graph::Candidate& candidate : candidates) {
    constexpr std::size_t colours = 7;
    orrery::io::LinePlot::Curve curve{.name = candidate.schedule.name(),
                                      .dashed = plot.curves.size() >= colours};
    for (std::size_t size = 1; size <= 16 * widest; size += size / 8 + 1) {
      curve.points.push_back(
          {static_cast<double>(size), predict_seconds(candidate.counts, speed, size)});
    }
    plot.curves.push_back(std::move(curve));
  }
  return plot;
}

}  // namespace plan
