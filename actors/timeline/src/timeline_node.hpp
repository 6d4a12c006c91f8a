#pragma once

#include <orrery/group.hpp>
#include <orrery/timeline.hpp>

#include <optional>
#include <string>
#include <vector>

#include "scheduler.hpp"

namespace orrery::detail {

/// One node's part of a timeline: the member of a group, which agrees with the others when to run.
class TimelineNode {
 public:
  /// An `ActorError` from an event's handler, as it travels.
  struct Failure {
    int node = 0;
    std::string actor;
    std::string text;
  };

  struct Outcome {
    TimelineReport report;
    double now = 0;
    std::vector<Index> sizes;  ///< Of the arrays.
    EventBatch births;         ///< Those that are still to come.
    std::optional<Failure> failure;
  };

  /// Has the group destroyed when the arrays are.
  struct Introduce {
    Group<TimelineNode> group;
  };
  struct Distribute {
    EventBatch events;
  };
  /// For the node that holds every element, which needs to wait for no other.
  struct RunAlone {
    double until = 0;
  };

  TimelineNode(const std::vector<DrivenArray>& arrays, const TimelineOptions& options)
      : arrays_left_(arrays.size()), scheduler_(arrays, options) {}

  void on(const Introduce& introduce);
  void on(const Down& array);
  void on(const Distribute& distribute);
  Task<Outcome> on(RunAlone run) { return advance(std::nullopt, run.until); }

  Task<Outcome> run(Member me, double until) { return advance(std::move(me), until); }

 private:
  /// What one node tells another at the end of a window.
  struct Notice {
    double earliest = 0;
    double latest = 0;
    std::uint64_t batches = 0;  ///< That it has posted there since the last notice.
  };

  /// To each node that has at least so many waiting.
  void post_events(std::size_t least);
  Task<Outcome> advance(std::optional<Member> me, double until);
  /// Exchanges events, and gives the earliest on any node; or minus infinity if one has failed.
  Task<double> synchronise(Member me, bool failed);

  std::size_t arrays_left_;
  double latest_elsewhere_ = 0;
  Scheduler scheduler_;
  Group<TimelineNode> group_;
  std::vector<Notice> notices_out_;  ///< By node. Empty until there is another to wait for.
  std::vector<Notice> notices_in_;
};

}  // namespace orrery::detail
