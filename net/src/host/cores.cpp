#include "host/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "host/control_groups.hpp"

namespace orrery::net {

int usable_cores() {
  cpu_set_t affinity;
  const int allowed = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                          ? CPU_COUNT(&affinity)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::min(allowed, ControlGroups().cores());
}

}  // namespace orrery::net
