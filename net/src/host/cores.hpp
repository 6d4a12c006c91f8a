#pragma once

namespace orrery::net {

/// How many cores this process can keep busy, given its affinity and its control groups' quotas.
int usable_cores();

}  // namespace orrery::net
