#pragma once

#include <orrery/group.hpp>
#include <orrery/timeline.hpp>

#include <optional>
#include <string>
#include <vector>

#include "scheduler.hpp"
#include "window_exchange.hpp"
#include "window_timer.hpp"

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

  /// A run has stopped between two windows, and can go on.
  struct Pause {
    double next = 0;  ///< The time of the next event.
    WindowTimes times;
    bool has_births = false;
  };

  /// If there is a failure or a pause, the rest is empty but for the windows.
  struct Outcome {
    TimelineReport report;
    double now = 0;
    std::vector<Index> sizes;  ///< Of the arrays.
    EventBatch births;         ///< Those that are still to come.
    std::optional<Failure> failure;
    std::optional<Pause> pause;
  };

  /// What a node would have to send if its elements left.
  struct Holdings {
    std::vector<std::vector<std::uint32_t>> indices;  ///< By array.
    std::size_t bytes = 0;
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
  struct ListHoldings {
    bool with_elements = true;  ///< Or else only their events.
  };
  /// For the node on which the living elements have been gathered, or which is to gather their
  /// events. It runs for as long as no event has to leave it, and it is not slower than all were.
  struct RunGathered {
    double until = 0;
    double seconds_a_window = 0;
    double seconds_to_spare = 0;
    double most_seconds = 0;
    Gathered gathered{};
  };

  TimelineNode(const std::vector<DrivenArray>& arrays, const TimelineOptions& options)
      : arrays_left_(arrays.size()), scheduler_(arrays, options) {}

  void on(const Introduce& introduce);
  void on(const Down& array);
  void on(const Distribute& distribute);
  Task<Outcome> on(RunAlone run);
  Holdings on(ListHoldings list);
  Task<Outcome> on(RunGathered run);

  /// With all other nodes. It pauses after `most_windows`.
  Task<Outcome> run(Member me, double until, std::uint64_t most_windows);

 private:
  /// `WindowExchange::synchronise`, and then a second one if there are events that homes have to
  /// pass on, or births to be numbered for a window that opens before `until`.
  Task<double> synchronise_among_many(Member me, bool failed, double until);
  /// `RunGathered` for `Gathered::events`.
  Task<Outcome> stand_in(RunGathered run);
  /// These two note a handler's failure in `outcome`. The first gives false if the window is not
  /// over, and the second then has to follow.
  bool begin_window(double start, double until, Outcome& outcome);
  Task<> finish_window(bool exchanges, Outcome& outcome);
  void end_run(double until, Outcome& outcome);

  std::size_t arrays_left_;
  Scheduler scheduler_;
  WindowExchange exchange_{scheduler_};
  Group<TimelineNode> group_;
};

}  // namespace orrery::detail
