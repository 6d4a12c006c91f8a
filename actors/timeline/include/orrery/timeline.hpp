#pragma once

#include <orrery/array.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/detail/timeline/unasked_moves.hpp>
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
  /// The least delay between an event and one that it schedules for another element, which is
  /// infinite if they never meet. Nodes wait for each other once in this time, so a model that has
  /// none belongs on one node.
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
  std::uint64_t births = 0;  ///< Elements that have been added by `Event::spawn`.
};

namespace detail {

/// One of a timeline's arrays.
struct DrivenArray {
  ArrayHandle handle;
  ElementKind kind = 0;
  std::optional<ElementCodec> codec;  ///< If its elements move unasked.
  bool gathers = true;                ///< Whether another node's thread may run them.

  template <class T>
  static DrivenArray of(const Array<T>& array) {
    DrivenArray driven{array.handle(), element_construction<T>};
    if constexpr (moves_unasked<T>()) driven.codec = ElementCodec::of<T>();
    if constexpr (requires { T::gathers; }) driven.gathers = T::gathers;
    return driven;
  }
};

inline constexpr std::size_t most_driven_arrays = 15;

/// Translates the payloads of one type of event for a checkpoint.
struct EventCodec {
  HandlerId handler = 0;
  CodePointer<void (*)(Bytes payload, checkpoint::Encoder& encoder)> save;
  CodePointer<std::vector<std::byte> (*)(checkpoint::Decoder& decoder)> restore;

  /// Without a handler, if a `T` takes no such event.
  template <class T, class M>
  static EventCodec of() {
    if constexpr (HandlesEvent<T, M>) {
      return {
          event_handler<T, M>, CodePointer(+[](Bytes payload, checkpoint::Encoder& encoder) {
            encoder(decode<M>(payload));
          }),
          CodePointer(+[](checkpoint::Decoder& decoder) { return encoded(decoder.read<M>()); })};
    } else {
      return {};
    }
  }
};

/// What it takes to save one of a timeline's arrays.
struct ArrayCodec {
  checkpoint::Codec elements;
  std::vector<EventCodec> events;

  template <class T, class... Events>
  static ArrayCodec of() {
    return {checkpoint::Codec::of<T>(), {EventCodec::of<T, Events>()...}};
  }
};

struct TimelineState;

/// A `Timeline` without its elements' types.
class UntypedTimeline {
 public:
  UntypedTimeline(std::vector<DrivenArray> arrays, const TimelineOptions& options);

  double now() const;
  /// With no target, for every element of the array.
  void schedule(double time, HostId array, std::optional<Index> target, HandlerId handler,
                const EventOptions& options, Bytes payload) const;
  void cancel(const EventId& event) const;
  Task<TimelineReport> run_until(double time) const;
  Task<> migrate(std::span<const Migration> moves, ElementCodec codec) const;
  // These take a codec for each array.
  Task<std::size_t> balance(std::vector<ElementCodec> codecs) const;
  void add_to(Checkpoint& checkpoint, const std::string& name,
              const std::vector<ArrayCodec>& codecs) const;

 private:
  std::shared_ptr<TimelineState> state_;
};

/// Like `must_travel`, for elements that are to be moved or saved.
template <class... T>
consteval bool must_be_serializable() {
  constexpr bool has_processes = (HasProcesses<T> || ...);
  static_assert(!has_processes,
                "orrery: a process cannot be saved or moved, and so neither can an orrery::Model. "
                "Place its array by a Layout. To resume a long study, use orrery::replicate.");
  static_assert(has_processes || (Serializable<T> && ...),
                "orrery: these elements cannot be saved or moved. Make them aggregates, or give "
                "them `template <class A> void serialize(A& a) { a(members...); }`.");
  return (Serializable<T> && ...);
}

template <class U, class... T>
inline constexpr int times_among = (int{std::same_as<U, T>} + ...);

}  // namespace detail

/// Simulated time for the elements of one array or several, with results that do not depend on the
/// nodes.
///
/// An element takes an event in a member `void on(Message, Event<T>&)`, and takes its events in the
/// order of (time, priority, sender's array and index, how many the sender had scheduled before).
/// Time starts at 0. An index alone names an element of the first array.
///
/// While windows are too short for several nodes, one node runs all events. Aggregates of numbers,
/// handles and standard containers move there and back, as does any class that says
/// `static constexpr bool gathers = true;`. Others stay, and on `threads` that node acts for
/// theirs. `gathers = false` forbids both.
///
/// An array has at most one timeline, which lasts until its arrays are destroyed. This object
/// cannot travel, and does one thing at a time; timelines of different arrays run side by side.
template <class T, class... Others>
class Timeline {
  static_assert(((detail::times_among<Others, T, Others...> == 1) && ...) &&
                    sizeof...(Others) < detail::most_driven_arrays,
                "orrery: a timeline drives up to 15 arrays, each of a type of its own.");

 public:
  /// Throws `std::invalid_argument` for a negative lookahead.
  Timeline(const Array<T>& elements, const Array<Others>&... others,
           const TimelineOptions& options = {})
      : first_(elements),
        timeline_({detail::DrivenArray::of(elements), detail::DrivenArray::of(others)...},
                  options) {
    begin_processes(elements);
    (begin_processes(others), ...);
  }

  /// Where the last run stopped.
  double now() const { return timeline_.now(); }

  /// Adds an event from outside, between runs, at `now()` or later. Among events of one time and
  /// priority, these come after those of elements, in the order of the calls.
  template <class M>
  void schedule(double time, detail::Target target, const M& message,
                const EventOptions& options = {}) {
    add<T>(time, first_.handle().id, target.index, message, options);
  }

  template <class U, class M>
  void schedule(double time, Ref<U> element, const M& message, const EventOptions& options = {}) {
    const detail::Address& address = detail::RefAccess::address(element);
    add<U>(time, address.host, address.index, message, options);
  }

  /// The same for every element that an array has when the next run starts.
  template <class M>
  void schedule_all(double time, const M& message, const EventOptions& options = {}) {
    schedule_all(time, first_, message, options);
  }

  template <class U, class M>
  void schedule_all(double time, const Array<U>& array, const M& message,
                    const EventOptions& options = {}) {
    add<U>(time, array.handle().id, std::nullopt, message, options);
  }

  /// Between runs. It does nothing if the event has happened, or has been cancelled.
  void cancel(const EventId& event) { timeline_.cancel(event); }

  /// Handles every event before `time`, which becomes `now()`. If a handler throws, so does this,
  /// with an `ActorError` that names the element; the timeline cannot go on after that.
  Task<TimelineReport> run_until(double time) { return timeline_.run_until(time); }

  /// Runs until no event is left. The time of the last becomes `now()`.
  Task<TimelineReport> run() { return run_until(std::numeric_limits<double>::infinity()); }

  /// The first array's `migrate`, between runs. Elements take their events with them.
  Task<> migrate(std::span<const Migration> moves) {
    if constexpr (detail::must_be_serializable<T>()) {
      return timeline_.migrate(moves, detail::ElementCodec::of<T>());
    } else {
      return {};
    }
  }

  Task<> migrate(Index index, int node) {
    const Migration move{index, node};
    return migrate(std::span(&move, 1));
  }

  /// Each array's `balance`, by the load that the options name, which is measured from the start.
  Task<std::size_t> balance() {
    if constexpr (detail::must_be_serializable<T, Others...>()) {
      return timeline_.balance(
          {detail::ElementCodec::of<T>(), detail::ElementCodec::of<Others>()...});
    } else {
      return {};
    }
  }

  /// What `checkpoint.add<Events...>(name, timeline)` calls. It adds the arrays, with the time, the
  /// pending events and the random streams. `Events` are the types of message that may be pending.
  /// They are saved by their place in this list, so a later version of a program adds new ones at
  /// its end.
  template <class... Events>
  void add_to(Checkpoint& checkpoint, const std::string& name) const {
    if constexpr (detail::must_be_serializable<T, Others...>()) {
      static_assert(sizeof...(Events) > 0 && (is_handled<Events> && ...),
                    "orrery: list the types of event that the timeline's elements handle, as in "
                    "checkpoint.add<Arrive, Leave>(name, timeline).");
      timeline_.add_to(
          checkpoint, name,
          {detail::ArrayCodec::of<T, Events...>(), detail::ArrayCodec::of<Others, Events...>()...});
    }
  }

 private:
  template <class M>
  static constexpr bool is_handled = (HandlesEvent<T, M> || ... || HandlesEvent<Others, M>);

  template <class U, class M>
  void add(double time, detail::HostId array, std::optional<Index> target, const M& message,
           const EventOptions& options) {
    if constexpr (detail::must_take_event<U, M>()) {
      timeline_.schedule(time, array, target, detail::event_handler<U, M>, options,
                         detail::encoded(message));
    }
  }

  template <class U>
  void begin_processes([[maybe_unused]] const Array<U>& array) {
    if constexpr (detail::HasProcesses<U>) {
      timeline_.schedule(0, array.handle().id, std::nullopt,
                         detail::event_handler<U, detail::BeginProcesses>, {}, {});
    }
  }

  Array<T> first_;
  detail::UntypedTimeline timeline_;
};

// A pack cannot be deduced ahead of the options. With more arrays than this, name their types.
template <class A>
Timeline(Array<A>, TimelineOptions = {}) -> Timeline<A>;
template <class A, class B>
Timeline(Array<A>, Array<B>, TimelineOptions = {}) -> Timeline<A, B>;
template <class A, class B, class C>
Timeline(Array<A>, Array<B>, Array<C>, TimelineOptions = {}) -> Timeline<A, B, C>;
template <class A, class B, class C, class D>
Timeline(Array<A>, Array<B>, Array<C>, Array<D>, TimelineOptions = {}) -> Timeline<A, B, C, D>;

}  // namespace orrery
