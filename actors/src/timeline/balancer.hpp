#pragma once

#include <orrery/timeline.hpp>

#include <span>
#include <vector>

namespace orrery::detail {

struct ElementLoad {
  Index index = 0;
  double load = 0;
};

/// The moves by which `node` gives away what it has above the mean of `node_loads`.
///
/// Every node pairs surpluses with deficits in the same way, so none has to agree with another. It
/// gives from its highest index down, which keeps neighbours together. An element goes only where
/// that leaves the receiver with less than this node had, and none if no node is 5% above the mean.
std::vector<Migration> shed_load(int node, std::span<const double> node_loads,
                                 std::vector<ElementLoad> elements);

}  // namespace orrery::detail
