#pragma once

#include <caf/monitorable_actor.hpp>

#include <vector>

namespace orrery::detail {

/// Drops the monitors and links of CAF actors that have ended, which CAF itself would keep.
/// Returns the observers that `actor` has left.
std::vector<const caf::attachable*> prune_observers(caf::monitorable_actor& actor);

}  // namespace orrery::detail
