#include "survey.hpp"

#include <limits>

namespace orrery::detail {

std::pair<std::size_t, double> Survey::cheapest(const graph::Speed& speed, std::size_t bytes,
                                                bool whole) {
  const std::scoped_lock lock(mutex_);
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    const graph::Schedule& schedule = candidates_[i];
    if (whole && schedule.goal().pieces > 1) break;
    // Two kinds take long to count, and need many start-ups: those with a step for each member, and
    // those in whose only step one member deals with all.
    const int others = schedule.goal().members - 1;
    if (schedule.steps() >= others && others * speed.startup > least) continue;
    if (schedule.steps() == 1 && others * speed.startup > ports_ * least) continue;
    if (!counts_[i]) counts_[i] = count_(schedule);
    const double seconds = graph::predict_seconds(*counts_[i], speed, bytes);
    if (seconds >= least) continue;
    best = i;
    least = seconds;
  }
  return {best, least};
}

}  // namespace orrery::detail
