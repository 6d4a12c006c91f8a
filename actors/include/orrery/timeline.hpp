#pragma once

#include <orrery/array.hpp>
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

/// An element, and the node that it is to live on.
struct Migration {
  Index index = 0;
  int node = 0;
};

/// An element that can migrate or be saved: an aggregate that could be a message, or a class with a
/// `serialize` member. It comes back by being constructed as it first was, and then given its
/// state.
template <class T>
concept Serializable =
    detail::HasSerializeMember<T> ||
    (std::is_aggregate_v<T> && detail::travel_of<T>() <= detail::Travel::encoded);

namespace detail {

/// Turns an element into bytes and back.
struct ElementCodec {
  CodePointer<void (*)(const void* element, Writer& writer)> save;
  CodePointer<void (*)(void* element, Reader& reader)> restore;

  template <Serializable T>
  static ElementCodec of() {
    return {CodePointer(+[](const void* element, Writer& writer) {
              writer(*static_cast<const T*>(element));
            }),
            CodePointer(+[](void* element, Reader& reader) { reader(*static_cast<T*>(element)); })};
  }
};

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

 private:
  friend CheckpointAccess;

  struct State;
  std::shared_ptr<State> state_;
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
  void schedule(double time, Index target, const M& message) {
    add(time, target, message);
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

  /// Moves elements, with their events, between runs. Their `Ref`s stay valid.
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

  /// Moves elements so that the load since the last call would have been even. Gives their number.
  Task<std::size_t> balance()
    requires Serializable<T>
  {
    return timeline_.balance(detail::ElementCodec::of<T>());
  }

 private:
  friend detail::CheckpointAccess;

  template <class M>
  void add(double time, std::optional<Index> target, const M& message) {
    static_assert(detail::must_travel<M>());
    timeline_.schedule(time, target, detail::event_handler<T, M>, detail::encoded(message));
  }

  detail::UntypedTimeline timeline_;
};

}  // namespace orrery
