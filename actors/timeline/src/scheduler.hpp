#pragma once

#include <orrery/detail/stopped_nodes.hpp>
#include <orrery/timeline.hpp>

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <vector>

#include "agenda.hpp"
#include "bulletin.hpp"
#include "calendar.hpp"
#include "causes.hpp"
#include "departures.hpp"
#include "population.hpp"

namespace orrery::detail {

/// Runs the events of one node, a window at a time.
class Scheduler {
 public:
  Scheduler(std::span<const DrivenArray> arrays, const TimelineOptions& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// The one that runs this array's events here, and has done so before.
  static Scheduler& of(HostId array);

  Population& population() { return population_; }
  /// Null unless the job is traced.
  Causes* causes() const { return causes_.get(); }

  Departures& departures() { return departures_; }

  /// Before the first window of a run, and after a pause.
  void begin_run();

  /// Takes events for any nodes, or for all.
  void distribute(const EventBatch& batch);
  /// Takes events for this node.
  void accept(const EventBatch& batch);

  /// Among many, a node is not told of every move and birth. The members from here to
  /// `expect_growth` are for that case.
  bool is_among_many() const { return is_among_many_; }
  /// Like `accept`, but sets aside the events for elements that are away from this, their home.
  void accept_as_home(const EventBatch& batch);
  /// Makes departures of those.
  void pass_on();
  /// This node's part of it.
  Bulletin bulletin();
  void expect_birth(double time) { next_birth_ = std::min(next_birth_, time); }
  /// Gives indices to those that are born within the lookahead from `start`, as far as this node
  /// keeps them, and routes their first events.
  Bulletin number_births(double start);
  /// Takes what that has given on all nodes. The next window opens by making the newborns.
  void expect_growth(Bulletin born) { numbered_ = std::move(born); }

  /// The earliest event that waits here or is to be sent.
  double earliest() const {
    return std::min({calendar_.earliest(), departures_.earliest(), earliest_unfiled_, next_birth_});
  }

  /// Opens the window from `start`, before which no node has an event, to `limit` at most.
  void open_window(double start, double limit);
  /// Handles events, and returns true once the window has no more. It returns false now and then,
  /// so that the node can do its other work, and when it finds an element busy.
  bool work();
  /// For a node that has just had time for its other work.
  void postpone_pause() { events_until_pause_ = events_between_pauses; }
  /// Has to follow the last `work` of a window, unless every element is here. It puts the new
  /// events that stay here in the calendar, which is something to do while the others travel.
  void file();
  /// The element that `work` is waiting for.
  std::optional<Address> busy_element();

  // One node can stand in for all, with their events in its calendar, while they are stopped.

  /// Takes over what the others have pending, if anything, and gives each node's population.
  std::vector<Population*> take_over(const StoppedNodes& nodes);
  /// `work`, with each event handled on its element's node. If the window is not over, it leaves
  /// the next event's node the current one.
  bool work(const StoppedNodes& nodes, std::span<Population* const> populations);
  /// Makes departures of the others' events. The window may be unfinished.
  void hand_back();

  /// Shows `see` every event and its box, in no particular order, while no window is open.
  void show_pending(const std::function<void(const Pending&, Bytes)>& see);

  std::size_t pending_bytes() const {
    return (calendar_.size() * sizeof(Pending)) + boxes_.bytes();
  }
  bool awaits_births() const { return next_birth_ != never; }

  // So far in this run.
  std::uint64_t events() const { return report_.events; }
  std::uint64_t births() const { return report_.births; }

  /// The latest time of an event that has been handled here.
  double latest() const { return latest_; }
  /// Ends a run at `time`, and gives what it has done here. Births that are still to come are
  /// handed back, to be distributed again: so they are kept, and saved, once and not on each node.
  TimelineReport end_run(double time, EventBatch& births);

 private:
  friend EventContext;

  /// Has the elements of one array move with their counters and events, while no window is open.
  class Attachment final : public ShardAttachment {
   public:
    Attachment(Scheduler& owner, std::size_t array) : scheduler(owner), array_(array) {}

    std::vector<std::vector<std::byte>> pack(std::span<const std::uint32_t> indices) override;
    void unpack(std::uint32_t index, Bytes packed) override;
    double& load_of(std::uint32_t index) override;
    void forget(std::uint32_t index) override;

    Scheduler& scheduler;

   private:
    Residents& residents() const;

    std::size_t array_;
  };

  /// The node on which an event is handled, which is the current one.
  struct Site {
    Population& population;
    const Acting& acting;
  };

  static constexpr int events_between_pauses = 2048;
  /// Of the event in which an element's processes run.
  static constexpr int turn_priority = Priority::limit + 1;

  /// The message is in `box` if it is `boxed`, and else in `word`.
  EventId schedule(const EventContext& context, double time, HostId array, Index index,
                   HandlerId handler, Priority priority, bool boxed, std::uint64_t word, Bytes box);
  /// For an event that the running element makes, and has boxed if need be.
  void enqueue(const EventContext& context, std::invocable auto make_event, Bytes box);
  std::uint64_t next_counter();
  bool allows(const EventContext& context, double time, std::uint32_t target) const;
  /// `deed` is such as "schedule Tick for", and `remedy` is for a time inside the lookahead.
  [[noreturn]] void refuse(const EventContext& context, const std::string& deed, double time,
                           std::uint32_t target, const char* remedy);
  /// The earliest that an event at `time` may schedule one for another element.
  /// A model that reckons its times as k * 0.1 keeps a lookahead of 0.1 only up to rounding. This
  /// never falls as `time` rises, so a window that ends at its start's horizon is safe.
  double horizon_of(double time) const { return (time + options_.lookahead) * (1 - 0x1p-50); }
  /// Where the window from `start` ends at the latest.
  double end_of_lookahead(double start) const {
    const double end = horizon_of(start);
    return end > start ? end : std::nextafter(start, never);
  }
  /// Of the event's message, as it is kept.
  static std::size_t size_of(const Pending& event, Bytes box) {
    return event.boxed() ? box.size() : sizeof event.payload;
  }
  /// With its own copy of the box, if it has one.
  Pending kept(Pending event, Bytes box) {
    if (event.boxed()) event.payload = boxes_.put(box);
    return event;
  }
  void keep(const Pending& event, Bytes box);
  void discard(const Pending& event) {
    if (event.boxed()) boxes_.release(event.payload);
  }
  Bytes box_of(const Pending& event) const {
    return event.boxed() ? boxes_.at(event.payload) : Bytes();
  }
  /// Gives the end, no later than `end`, at which a window costs the calendar least.
  double suit_calendar(double start, double end, double limit);
  /// Parts what handlers have scheduled into departures and events to be filed.
  void route();
  bool work_at(std::invocable<const Pending&> auto site_of);
  void handle(const Pending& event, const Site& site);

  /// Tells the nodes that number the births.
  void announce_birth(const Pending& event, Bytes box);
  void announce_births_after_window();
  void register_birth(const Pending& event, Bytes box);
  /// For the target of an event that has come to its home.
  void note_if_newborn(std::uint32_t target);
  /// Makes the elements that are born within the lookahead from `start`.
  void admit_births(double start);
  /// Takes all cancellations out of the calendar, with their events, while no window is open.
  void purge();

  TimelineOptions options_;
  int node_;
  bool is_among_many_ = node_count() > few_nodes;
  const Handler* handlers_ = handler_table();
  Population population_;
  std::vector<Attachment> attachments_;
  EventChunkPool pool_;
  Calendar calendar_;
  Departures departures_;
  Boxes boxes_;
  std::unique_ptr<Causes> causes_ = is_traced() ? std::make_unique<Causes>() : nullptr;
  EventBatch for_the_absent_;
  /// All that are to come, on a node that numbers them.
  std::priority_queue<Pending, std::vector<Pending>, Later> births_;
  double next_birth_ = never;
  Bulletin numbered_;
  /// Those of them that have their home here, among many nodes.
  std::vector<std::uint32_t> own_newborns_;
  /// Of the arrays. A shard's own may be ahead, if a message has come for a newborn.
  std::vector<Index> sizes_;
  /// The times of the calendar's cancellations.
  std::priority_queue<double, std::vector<double>, std::greater<>> cancellations_;
  std::shared_ptr<double> clock_ = std::make_shared<double>();

  // The open window.
  double end_ = 0;
  Agenda agenda_{pool_};
  EventCounters* counters_ = nullptr;  ///< The running element's.
  /// Where an event goes is known last of all. To act on it at once would keep the processor from
  /// starting on the next handler.
  std::vector<Pending> unrouted_;
  std::vector<const Pending*> staying_;
  std::vector<const Pending*> leaving_;
  /// With no lookahead, these wait for the rest of a window that `hand_back` has cut short.
  std::vector<Pending> next_round_;
  /// Those for the present time. A window that is cut short must not open again with them.
  EventBatch births_after_window_;
  double earliest_unfiled_ = never;
  int events_until_pause_ = events_between_pauses;

  TimelineReport report_;
  double latest_ = 0;
  std::uint64_t windows_ = 0;
};

}  // namespace orrery::detail
