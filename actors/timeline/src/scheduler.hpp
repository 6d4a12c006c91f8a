#pragma once

#include <orrery/timeline.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "agenda.hpp"
#include "calendar.hpp"
#include "causes.hpp"
#include "departures.hpp"
#include "residents.hpp"

namespace orrery::detail {

/// Runs the events of one node, a window at a time.
class Scheduler final : public ShardAttachment {
 public:
  Scheduler(const ArrayHandle& array, const TimelineOptions& options);

  Residents& residents() { return residents_; }
  /// Null unless the job is traced.
  Causes* causes() const { return causes_.get(); }

  Departures& departures() { return departures_; }

  /// Takes events for any nodes, or for all.
  void distribute(const EventBatch& batch);
  /// Takes events for this node.
  void accept(const EventBatch& batch);

  /// The earliest event that waits here or is to be sent.
  double earliest() const {
    return std::min({calendar_.earliest(), departures_.earliest(), earliest_unfiled_});
  }

  /// Opens the window from `start`, before which no node has an event, to `limit` at most.
  void open_window(double start, double limit);
  /// Handles events, and returns true once the window has no more. It returns false now and then,
  /// so that the node can do its other work, and when it finds an element busy.
  bool work();
  /// Has to follow the last `work` of a window, unless every element is here. It puts the new
  /// events that stay here in the calendar, which is something to do while the others travel.
  void file();
  /// The element that `work` is waiting for.
  std::optional<Address> busy_element();

  // An element moves with its counters and its events, while no window is open.
  std::vector<std::vector<std::byte>> pack(std::span<const std::uint32_t> indices) override;
  void unpack(std::uint32_t index, Bytes packed) override;
  double& load_of(std::uint32_t index) override;

  /// Shows `see` every event and its box, in no particular order, while no window is open.
  void show_pending(const std::function<void(const Pending&, Bytes)>& see);

  /// What has been handled since the last call.
  TimelineReport take_report() { return std::exchange(report_, {}); }
  /// The latest time of an event that has been handled here.
  double latest() const { return latest_; }

 private:
  friend EventContext;

  static constexpr int events_between_pauses = 2048;

  /// The message is in `box` if it is `boxed`, and else in `word`.
  void schedule(const EventContext& context, double time, Index target, HandlerId handler,
                bool boxed, std::uint64_t word, Bytes box);
  [[noreturn]] void refuse(const EventContext& context, double time, Index target,
                           HandlerId handler) const;
  /// The earliest that an event at `time` may schedule one for another element.
  double horizon_of(double time) const;
  void keep(Pending event, Bytes box);
  Bytes box_of(const Pending& event) const {
    return event.boxed() ? boxes_.at(event.payload) : Bytes();
  }
  /// Parts what handlers have scheduled into departures and events to be filed.
  void route();
  void handle(const Pending& event, const Acting& acting);

  TimelineOptions options_;
  int node_;
  const Handler* handlers_ = handler_table();
  Residents residents_;
  EventChunkPool pool_;
  Calendar calendar_;
  Departures departures_;
  Boxes boxes_;
  std::unique_ptr<Causes> causes_ = is_traced() ? std::make_unique<Causes>() : nullptr;

  // The open window.
  double end_ = 0;
  Agenda agenda_{pool_};
  EventCounters* counters_ = nullptr;  ///< The running element's.
  /// Where an event goes is known last of all. To act on it at once would keep the processor from
  /// starting on the next handler.
  std::vector<Pending> unrouted_;
  std::vector<const Pending*> staying_;
  std::vector<const Pending*> leaving_;
  double earliest_unfiled_ = never;
  int events_until_pause_ = events_between_pauses;

  TimelineReport report_;
  double latest_ = 0;
};

}  // namespace orrery::detail
