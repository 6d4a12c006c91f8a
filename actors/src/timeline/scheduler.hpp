#pragma once

#include <orrery/timeline.hpp>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "timeline/calendar.hpp"
#include "timeline/causes.hpp"
#include "timeline/residents.hpp"

namespace orrery::detail {

/// Runs the events of one node, a window at a time.
///
/// A window is no longer than the lookahead, so within it no element can affect another. Events are
/// therefore only grouped by element, and each element takes all of its own, in order, at one
/// visit. No order is kept between elements, which is what makes this faster than a heap.
class Scheduler {
 public:
  Scheduler(const ArrayHandle& array, const TimelineOptions& options);

  Residents& residents() { return residents_; }
  /// Null unless the job is traced.
  Causes* causes() const { return causes_.get(); }

  /// Takes events for any nodes, or for all.
  void distribute(const Consignment& consignment);
  /// Takes events for this node.
  void accept(const Consignment& consignment);

  /// The earliest event that waits here or is to be sent.
  double earliest() const { return std::min(calendar_.earliest(), earliest_outgoing_); }
  std::map<int, Consignment> take_outgoing();

  /// Opens the window from `start`, before which no node has an event, to `limit` at most.
  void open_window(double start, double limit);
  /// Handles events, and returns true once the window has no more. It returns false now and then,
  /// so that the node can do its other work, and when it finds an element busy.
  bool work();
  /// The element that `work` is waiting for.
  std::optional<Address> busy_element() const;

  /// Takes out the events of these elements, which are sorted, while no window is open.
  std::vector<Consignment> withdraw(std::span<const std::uint32_t> indices);

  /// What has been handled since the last call.
  TimelineReport take_report() { return std::exchange(report_, {}); }
  /// The latest time of an event that has been handled here.
  double latest() const { return latest_; }

 private:
  friend Occasion;

  static constexpr int events_between_pauses = 2048;

  /// The message is in `box` if it is `boxed`, and else in `word`.
  void schedule(const Occasion& occasion, double time, Index target, HandlerId handler, bool boxed,
                std::uint64_t word, Bytes box);
  [[noreturn]] void refuse(const Occasion& occasion, double time, Index target,
                           HandlerId handler) const;
  void keep(Pending event, Bytes box);
  void send(int node, const Pending& event, Bytes box);

  void fill_agenda(std::uint32_t index);
  /// Returns false if it has stopped before the end of the agenda.
  bool visit(std::uint32_t index, const Acting& acting);
  void handle(const Pending& event, void* element, const Acting& acting);

  TimelineOptions options_;
  int node_;
  const Handler* handlers_ = handler_table();
  Residents residents_;
  Calendar calendar_;
  Boxes boxes_;
  std::unique_ptr<Causes> causes_ = is_traced() ? std::make_unique<Causes>() : nullptr;

  std::vector<Consignment> outgoing_;  ///< By node. Empty until there is something to send.
  std::vector<int> destinations_;
  double earliest_outgoing_ = never;

  // The open window.
  double end_ = 0;
  std::vector<Pending> due_;
  std::vector<std::uint32_t> previous_due_;  ///< Links the events of each element.
  std::vector<std::uint32_t> visits_;
  std::size_t visits_begun_ = 0;
  std::vector<Pending> agenda_;  ///< A heap of the events of the element being visited.
  Ledger* ledger_ = nullptr;     ///< That element's.
  int events_until_pause_ = events_between_pauses;

  TimelineReport report_;
  double latest_ = 0;
};

}  // namespace orrery::detail
