#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace orrery::net {

/// The same in every process of a host.
using HostClock = std::chrono::steady_clock;

/// Sleeps while `word` holds `expected`, until woken or `deadline`; and perhaps returns sooner.
/// Unlike `std::atomic::wait`, it works between processes.
void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected,
                HostClock::time_point deadline);
void futex_wake(const std::atomic<std::uint32_t>& word);

}  // namespace orrery::net
