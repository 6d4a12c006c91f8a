#include "rings/core_sharing.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace orrery::net {
namespace {

using namespace std::chrono_literals;

constexpr Time least_pause = 200us;
constexpr Time longest_pause = 50ms;

bool is_awake(const NodeState& node) {
  return !node.doorbell.is_asleep() && !node.ended.load(std::memory_order_relaxed);
}

int core_of(const NodeState& node) { return node.core.load(std::memory_order_relaxed) - 1; }

}  // namespace

void CoreSharing::publish(int core) {
  core_ = core;
  own_.core.store(core + 1, std::memory_order_relaxed);
}

bool CoreSharing::are_awake_at_most(int limit) const {
  int awake = 0;
  for (int node = 0; awake <= limit && awake + (nodes() - node) > limit; ++node) {
    if (is_awake(segment_.node(node))) ++awake;
  }
  return awake <= limit;
}

int CoreSharing::others_on_this_core() const {
  int others = 0;
  for (int node = 0; node < nodes(); ++node) {
    const NodeState& state = segment_.node(node);
    if (&state != &own_ && core_of(state) == core_ && is_awake(state)) ++others;
  }
  return others;
}

void CoreSharing::spread(HostClock::time_point now) {
  note_core();
  cpu_set_t allowed;
  if (now < next_move_ || core_ < 0 || core_ >= CPU_SETSIZE ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return;
  }
  std::array<std::int16_t, CPU_SETSIZE> awake{};
  for (int node = 0; node < nodes(); ++node) {
    const NodeState& state = segment_.node(node);
    const int core = core_of(state);
    if (core >= 0 && core < CPU_SETSIZE && is_awake(state)) ++awake[core];
  }
  cpu_set_t emptier{};
  for (int core = 0, left = CPU_COUNT(&allowed); left > 0; ++core) {
    if (!CPU_ISSET(core, &allowed)) continue;
    --left;
    if (awake[core] + 2 <= awake[core_]) CPU_SET(core, &emptier);
  }
  if (CPU_COUNT(&emptier) == 0) return;

  // Moves that follow each other closely are being undone, for the sake of other programs.
  pause_ = now < next_move_ + (4 * pause_) ? std::min(2 * pause_, longest_pause) : least_pause;
  next_move_ = now + pause_;
  publish(-1);  // So that those who stay do not count this node, and follow it.
  if (sched_setaffinity(0, sizeof emptier, &emptier) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
  note_core();
}

}  // namespace orrery::net
