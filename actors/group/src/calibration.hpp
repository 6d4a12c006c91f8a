#pragma once

#include <orrery/graph/cost.hpp>
#include <orrery/task.hpp>

#include "loans.hpp"

namespace orrery::detail {

/// The switch's own figures, or else the best of a few round trips to the farthest node.
Task<graph::Speed> network_speed();

Task<Lending> choose_lending();

}  // namespace orrery::detail
