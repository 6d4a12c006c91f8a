#include "timeline/balancer.hpp"

#include <algorithm>
#include <numeric>

namespace orrery::detail {

namespace {

constexpr double tolerated_excess = 1.05;

}  // namespace

std::vector<Migration> shed_load(int node, std::span<const double> node_loads,
                                 std::vector<ElementLoad> elements) {
  const double mean = std::accumulate(node_loads.begin(), node_loads.end(), 0.0) /
                      static_cast<double>(node_loads.size());
  if (std::ranges::max(node_loads) <= tolerated_excess * mean) return {};

  // Lay all surpluses end to end, and all deficits beside them: this node gives to those opposite.
  double begin = 0;
  for (const double load : node_loads.first(node)) begin += std::max(0.0, load - mean);
  double surplus = node_loads[node] - mean;
  const double end = begin + surplus;

  std::ranges::sort(elements, {}, &ElementLoad::index);
  std::vector<Migration> moves;
  double deficits = 0;
  for (int receiver = 0; receiver < std::ssize(node_loads); ++receiver) {
    const double first = std::max(begin, deficits);
    // Where elements are few, each is more than a fair share, and a node may take just one of them.
    double most_alone = first == deficits ? mean + surplus - node_loads[receiver] : 0;
    deficits += std::max(0.0, mean - node_loads[receiver]);
    double wanted = std::min(end, deficits) - first;
    std::vector<ElementLoad> too_heavy;
    for (; !elements.empty() && std::min(wanted, surplus) > 0; elements.pop_back()) {
      const ElementLoad element = elements.back();
      if (element.load >= std::max(2 * std::min(wanted, surplus), most_alone)) {
        too_heavy.push_back(element);
      } else {
        most_alone = 0;
        moves.push_back({element.index, receiver});
        wanted -= element.load;
        surplus -= element.load;
      }
    }
    elements.insert(elements.end(), too_heavy.rbegin(), too_heavy.rend());
  }
  return moves;
}

}  // namespace orrery::detail
