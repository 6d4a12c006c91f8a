#pragma once

#include <orrery/graph/cost.hpp>
#include <orrery/task.hpp>

namespace orrery::detail {

/// The switch's own figures, or else the best of a few round trips to the farthest node.
Task<graph::Speed> network_speed();

/// What decides how long blocks travel. It is the same for all of a job's nodes.
struct HostTraits {
  bool allows_loans = false;
  bool nodes_take_turns = false;  ///< They outnumber the cores.
};

Task<HostTraits> host_traits();

}  // namespace orrery::detail
