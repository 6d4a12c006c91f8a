#include <orrery/net/detail/cores.hpp>

#include <sched.h>

#include <thread>

#include "host/control_groups.hpp"

namespace orrery::net::detail {

Cores Cores::of_this_process() {
  cpu_set_t affinity;
  const int allowed = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                          ? CPU_COUNT(&affinity)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return {allowed, ControlGroups().cores()};
}

}  // namespace orrery::net::detail
