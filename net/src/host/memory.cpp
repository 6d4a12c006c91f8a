#include <orrery/net/detail/memory.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "host/control_groups.hpp"

namespace orrery::net::detail {

std::size_t usable_memory() {
  const std::size_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min<std::size_t>({physical, ControlGroups().memory(), address_space.rlim_cur});
}

}  // namespace orrery::net::detail
