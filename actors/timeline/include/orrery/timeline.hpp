#pragma once

#include <orrery/array.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/event.hpp>

#include <limits>
#include <memory>
#include <span>

namespace orrery {

/// What the balancer takes as an element's load.
enum class LoadMeasure : std::uint8_t {
  events,  ///< How many it has handled. This costs nothing, and is the same in every run.
  time,    ///< How long they took, by `now()`. This costs a look at the clock for each.
};

struct TimelineOptions {
  /// The least delay between an event and one that it schedules for another element. It has to be
  /// positive, and is infinite if they never meet. Nodes wait for each other once in this time.
  double lookahead = 0;
  std::uint64_t seed = 1;
  LoadMeasure load = LoadMeasure::events;
};

/// What one run of a timeline did.
struct TimelineReport {
  std::uint64_t events = 0;
  std::uint64_t dropped = 0;  ///< Events whose elements had ended.
  std::uint64_t windows = 0;  ///< Stretches of one lookahead that held an event.
  /// The time of the earliest event that is left, or infinity.
  double next = std::numeric_limits<double>::infinity();
};

namespace detail {

/// Translates the payloads of one type of event for a checkpoint.
struct EventCodec {
  HandlerId handler = 0;
  CodePointer<void (*)(Bytes payload, checkpoint::Encoder& encoder)> save;
  CodePointer<std::vector<std::byte> (*)(checkpoint::Decoder& decoder)> restore;

  template <class T, class M>
  static EventCodec of() {
    return {event_handler<T, M>, CodePointer(+[](Bytes payload, checkpoint::Encoder& encoder) {
              encoder(decode<M>(payload));
            }),
            CodePointer(+[](checkpoint::Decoder& decoder) { return encoded(decoder.read<M>()); })};
  }
};

struct TimelineState;

/// A `Timeline` without its elements' type.
class UntypedTimeline {
 public:
  UntypedTimeline(const ArrayHandle& array, const TimelineOptions& options);

  double now() const;
  /// With no target, for every element.
  void schedule(double time, std::optional<Index> target, HandlerId handler, Bytes payload) const;
  Task<TimelineReport> run_until(double time) const;
  Task<> migrate(std::span<const Migration> moves, ElementCodec codec) const;
  Task<std::size_t> balance(ElementCodec codec) const;
  std::shared_ptr<checkpoint::Part> part(const checkpoint::Codec& codec,
                                         std::vector<EventCodec> events) const;

 private:
  std::shared_ptr<TimelineState> state_;
};

}  // namespace detail

/// Simulated time for the elements of an array, with results that do not depend on the nodes.
///
/// An element takes an event in a member `void on(Message, Event<T>&)`, and takes its events in the
/// order of (time, sender's index, how many the sender had scheduled before). Time starts at 0.
///
/// An array has at most one timeline, which lasts until the array is destroyed. This object cannot
/// travel, and does one thing at a time; timelines of different arrays run side by side.
template <class T>
class Timeline {
 public:
  /// Throws `std::invalid_argument` unless the lookahead is positive.
  Timeline(const Array<T>& elements, const TimelineOptions& options)
      : timeline_(elements.handle(), options) {}

  /// Where the last run stopped.
  double now() const { return timeline_.now(); }

  /// Adds an event from outside, between runs, at `now()` or later. Among events of one time, these
  /// come after those of elements, in the order of the calls.
  template <class M>
    requires HandlesEvent<T, M>
  void schedule(double time, detail::Target target, const M& message) {
    add(time, target.index, message);
  }

  /// The same for every element that there is when the next run starts.
  template <class M>
    requires HandlesEvent<T, M>
  void schedule_all(double time, const M& message) {
    add(time, std::nullopt, message);
  }

  /// Handles every event before `time`, which becomes `now()`. If a handler throws, so does this,
  /// with an `ActorError` that names the element; the timeline cannot go on after that.
  Task<TimelineReport> run_until(double time) { return timeline_.run_until(time); }

  /// Runs until no event is left. The time of the last becomes `now()`.
  Task<TimelineReport> run() { return run_until(std::numeric_limits<double>::infinity()); }

  /// The array's `migrate`, between runs. Elements take their events with them.
  Task<> migrate(std::span<const Migration> moves)
    requires Serializable<T>
  {
    return timeline_.migrate(moves, detail::ElementCodec::of<T>());
  }

  Task<> migrate(Index index, int node)
    requires Serializable<T>
  {
    const Migration move{index, node};
    return migrate(std::span(&move, 1));
  }

  /// The array's `balance`, by the load that the options name, which is measured from the start.
  Task<std::size_t> balance()
    requires Serializable<T>
  {
    return timeline_.balance(detail::ElementCodec::of<T>());
  }

  /// What `checkpoint.add<Events...>(name, timeline)` calls. It adds the array, with the time, the
  /// pending events and the random streams. `Events` are the types of message that may be pending.
  /// They are saved by their place in this list, so a later version of a program adds new ones at
  /// its end.
  template <class... Events>
    requires(Serializable<T> && sizeof...(Events) > 0 && (HandlesEvent<T, Events> && ...))
  void add_to(Checkpoint& checkpoint, const std::string& name) const {
    checkpoint.add_part(name, timeline_.part(detail::checkpoint::Codec::of<T>(),
                                             {detail::EventCodec::of<T, Events>()...}));
  }

 private:
  template <class M>
  void add(double time, std::optional<Index> target, const M& message) {
    static_assert(detail::must_travel<M>());
    timeline_.schedule(time, target, detail::event_handler<T, M>, detail::encoded(message));
  }

  detail::UntypedTimeline timeline_;
};

}  // namespace orrery
