#include "host/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace orrery::net {

void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected,
                HostClock::time_point deadline) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const std::chrono::nanoseconds rest = deadline.time_since_epoch() - seconds;
  const timespec until{.tv_sec = seconds.count(), .tv_nsec = rest.count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, expected,
          deadline == HostClock::time_point::max() ? nullptr : &until, nullptr,
          FUTEX_BITSET_MATCH_ANY);
}

void futex_wake(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

}  // namespace orrery::net
