#pragma once

#include <orrery/graph/cost.hpp>

#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace orrery::detail {

/// What the candidates for one collective cost. Finding that out may route every message, so it is
/// put off until a candidate has a chance.
class Survey {
 public:
  using Counter = std::function<graph::Counts(const graph::Schedule&)>;

  Survey(std::vector<graph::Schedule> candidates, Counter count, int ports_a_node)
      : candidates_(std::move(candidates)), count_(std::move(count)), ports_(ports_a_node) {}

  /// Its position, and its time.
  std::pair<std::size_t, double> cheapest(const graph::Speed& speed, std::size_t bytes, bool whole);

 private:
  std::vector<graph::Schedule> candidates_;
  Counter count_;
  int ports_;
  std::mutex mutex_;
  std::vector<std::optional<graph::Counts>> counts_{candidates_.size()};
};

}  // namespace orrery::detail
