#pragma once

#include <atomic>
#include <cstdint>

#include "host/futex.hpp"

namespace orrery::net {

/// The one cache line through which a node hears of everything that it does not watch, and on
/// which it sleeps. It lives in shared memory and starts as zeroes.
///
/// A caller writes `callers_` and then reads `signals_`; a sleeper does the opposite. All four are
/// sequentially consistent, so one sees the other. tests/net/sleep.pml checks the whole protocol.
class alignas(128) Doorbell {
 public:
  /// Nodes that are equal modulo this share a bit.
  static constexpr int bits = 64;
  static std::uint64_t bit_of(int node) { return std::uint64_t{1} << (node % bits); }

  void ring(int caller) {
    callers_.fetch_or(bit_of(caller));
    if ((signals_.load() & asleep) != 0 && (signals_.fetch_and(~asleep) & asleep) != 0) {
      futex_wake(signals_);
    }
  }
  void wake() { raise(woken); }
  void announce_failure() { raise(failed); }

  /// Whether the owner sleeps, and nobody has woken it yet. Relaxed, since it is only a hint.
  bool is_asleep() const { return signals_.load(std::memory_order_relaxed) == asleep; }

  // The rest is for the owner. Relaxed loads are hints, on which an ordered operation follows.

  bool has_callers() const { return callers_.load(std::memory_order_relaxed) != 0; }
  bool has_signals() const { return signals_.load(std::memory_order_relaxed) != 0; }
  /// Acquires the cause, which was written before the announcement.
  bool has_failure() const { return (signals_.load(std::memory_order_acquire) & failed) != 0; }

  std::uint64_t take_callers() { return has_callers() ? callers_.exchange(0) : 0; }
  void forget_wake() {
    if (has_signals()) signals_.fetch_and(~woken);
  }

  void sleep(HostClock::time_point deadline) {
    if (signals_.fetch_or(asleep) == 0 && callers_.load() == 0) {
      futex_wait(signals_, asleep, deadline);
    }
    signals_.fetch_and(~asleep);
  }

 private:
  static constexpr std::uint32_t asleep = 1;
  static constexpr std::uint32_t woken = 2;
  static constexpr std::uint32_t failed = 4;

  void raise(std::uint32_t signal) {
    if (signals_.fetch_or(signal) == asleep) futex_wake(signals_);
  }

  std::atomic<std::uint64_t> callers_;
  std::atomic<std::uint32_t> signals_;
};

}  // namespace orrery::net
