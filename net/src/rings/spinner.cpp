#include "rings/spinner.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace orrery::net {
namespace {

using namespace std::chrono_literals;

/// Several times what it costs to sleep and be woken on a virtual machine.
constexpr Time full_spin = 500us;
constexpr Time short_spin = 5us;
constexpr int least_yields = 16;
/// With a core for each node, a yield is seldom taken, and its system call slows a sibling thread.
constexpr Time between_rare_yields = 50us;

constexpr Time cost_of_sleep = 20us;
/// A yield that is over sooner has run nothing else.
constexpr Time least_switch = 1us;
/// About the least for which the kernel lets a thread compute.
constexpr Time time_slice = 1ms;
constexpr Time longest_ban = 64ms;

/// With more, a round of yields takes longer than a wake-up.
constexpr int most_awake_a_core = 8;
constexpr unsigned yields_between_counts = 16;

long involuntary_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

}  // namespace

// Spins that keep failing mean that the node is idle, or that another program has its peer's core.
// They are then cut short, but for ever fewer, which find out whether that has changed.
bool Spinner::is_in_vain(const Spin& spin, HostClock::time_point now) const {
  const bool in_full = vain_spins_ < 4 || std::has_single_bit(vain_spins_) || vain_spins_ % 64 == 0;
  if (!in_full) return now - spin.start >= short_spin;
  // Time in which others have the core costs this node nothing.
  return now - spin.start >= full_spin && (!shares_core_ || spin.yields >= least_yields);
}

bool Spinner::carry_on(Spin& spin) {
  const HostClock::time_point now = HostClock::now();
  if (now >= spin.deadline || cores_.usable() == 0) return false;
  if (spin.start == HostClock::time_point()) spin.start = now;
  if (is_in_vain(spin, now)) {
    ++vain_spins_;
    return false;
  }

  // Where the quota is what binds, cores are free, and a yield would only be a slower spin.
  const bool may_yield = now >= no_yields_until_;
  const bool takes_turns = may_yield && cores_.allowed <= cores_.quota;
  if (!sharing_.are_awake_at_most(takes_turns ? most_awake_a_core * cores_.allowed
                                              : cores_.usable())) {
    shares_core_ = true;
    return false;
  }
  shares_core_ = shares_core_ && may_yield;
  if (!may_yield) return true;
  if (!shares_core_ && sharing_.nodes() <= cores_.allowed &&
      now - spin.start < (spin.yields + 1) * between_rare_yields) {
    return true;
  }

  ++spin.yields;
  sched_yield();
  const HostClock::time_point resumed = HostClock::now();
  account_for_yield(resumed - now, resumed);
  return true;
}

void Spinner::account_for_yield(Time length, HostClock::time_point now) {
  if (shares_core_ ? ++yields_ % yields_between_counts == 0 : length >= least_switch) {
    const long switches = involuntary_switches();
    shares_core_ = std::exchange(switches_, switches) != switches;
    if (shares_core_) sharing_.spread(now);
  }
  if (length < time_slice || length < time_slice * sharing_.others_on_this_core()) {
    saved_ += cost_of_sleep;
    return;
  }
  // A sleeper that is woken takes the core from what computes, where one that has yielded waits
  // for the end of its slice. So yields are banned, for ever longer, while they lose more than they
  // save.
  ban_ = std::exchange(saved_, {}) < length ? std::clamp(2 * ban_, time_slice, longest_ban) : 0s;
  no_yields_until_ = now + ban_;
}

}  // namespace orrery::net
