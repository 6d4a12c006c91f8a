#pragma once

#include <sched.h>

#include "rings/segment.hpp"

namespace orrery::net {

/// Which of a segment's nodes can run, and on which cores. All that it reads and writes is relaxed:
/// a stale answer only makes for a worse choice.
class CoreSharing {
 public:
  CoreSharing(const Segment& segment, int node) : segment_(segment), own_(segment.node(node)) {}

  /// Tells the others where this node runs.
  void note_core() {
    if (const int core = sched_getcpu(); core != core_) [[unlikely]] {
      publish(core);
    }
  }

  int nodes() const { return segment_.geometry().nodes; }
  bool are_awake_at_most(int limit) const;
  /// Of those that are awake.
  int others_on_this_core() const;

  /// Moves this thread if a core that it may use has two fewer awake nodes than its own, and leaves
  /// its affinity as it was. A kernel can take seconds to part threads that take turns on a core.
  void spread(HostClock::time_point now);

 private:
  void publish(int core);

  const Segment& segment_;
  NodeState& own_;
  int core_ = -1;
  Time pause_{};  ///< After the last move.
  HostClock::time_point next_move_;
};

}  // namespace orrery::net
