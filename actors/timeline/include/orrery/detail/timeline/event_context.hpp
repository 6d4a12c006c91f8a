#pragma once

// What lies between an event's typed handler and the untyped scheduler.

#include <orrery/array.hpp>
#include <orrery/event_id.hpp>
#include <orrery/random.hpp>

#include <concepts>
#include <memory>
#include <optional>

namespace orrery {

template <class T>
class Event;

/// A `T` has a member `void on(M, Event<T>&)`.
template <class T, class M>
concept HandlesEvent = requires(T& element, M message, Event<T>& event) {
  { element.on(std::move(message), event) } -> std::same_as<void>;
};

namespace detail {

class Scheduler;

/// An `Index` that is not made of a time, as it would be where two arguments have been swapped.
struct Target {
  template <std::convertible_to<Index> Number>
  Target(Number number) : index(static_cast<Index>(number)) {
    static_assert(!std::floating_point<Number>,
                  "orrery: an event's target is an element's index, not a floating-point number. "
                  "The time or delay comes first, and then the index.");
  }

  Index index;
};

/// Tells the type of an array's elements, on any node.
using ElementKind = HandlerId;

/// The event being handled, without its element's type.
struct EventContext {
  /// In place of an array: that of the running element.
  static constexpr HostId own_array = UINT64_MAX;

  Scheduler& scheduler;
  void* element;
  double time;
  std::uint32_t index;
  std::uint32_t id;  ///< Among the elements of all the timeline's arrays, as `sender` is.
  std::uint32_t sender;
  Random random;

  EventId schedule(double due, HostId array, Index target, HandlerId handler, Priority priority,
                   std::uint64_t small_payload) const;
  EventId schedule(double due, HostId array, Index target, HandlerId handler, Priority priority,
                   Bytes payload) const;
  void schedule_birth(double due, ElementKind kind, HandlerId handler, Priority priority,
                      Bytes payload) const;
  void cancel(const EventId& event) const;

  std::optional<Index> sender_index() const;
  /// Empty unless it is of that kind.
  Address sender_address(ElementKind kind) const;
  ArrayHandle array_of(ElementKind kind) const;

  // The rest is for an element that has processes. How many of their steps fit in one event depends
  // on the windows, and so on the nodes. Therefore such an event leaves no mark on any counter.

  std::uint64_t seed() const;
  /// Where the last run has stopped.
  std::shared_ptr<const double> clock() const;
  /// Schedules an event for the element itself, after all its others of that time.
  EventId schedule_turn(double due, HandlerId handler, std::uint64_t serial) const;
  void leave_uncounted() const;
  /// Counts steps that were taken at `time`. Gives the time before which more may follow.
  double count_steps(std::uint64_t steps) const;
};

/// The first event of an element that has processes.
struct BeginProcesses {};

template <class T, class M>
void run_event(void* untyped, const Envelope& envelope) {
  EventContext& context = *static_cast<EventContext*>(untyped);
  T& element = *static_cast<T*>(context.element);
  if constexpr (HasProcesses<T>) {
    run_event_among_processes(element, decode<M>(envelope.payload), context);
  } else {
    Event<T> event(context);
    element.on(decode<M>(envelope.payload), event);
  }
}

template <class T, class M>
inline const HandlerId event_handler =
    register_handler({.run = run_event<T, M>, .actor = &typeid(T), .message = &typeid(M)});

/// A `T` has a member `Process on(M)`.
template <class T, class M>
concept StartsProcess = HasProcesses<T> && requires(T& element, M message) {
  typename decltype(element.on(std::move(message)))::ProcessResult;
};

struct AnyArgument {
  template <class Parameter>
  operator Parameter&() const;
};

/// There is an `on` for this message, whatever else is wrong with it.
template <class T, class M>
concept MentionsEvent = requires(T& element, M& message) { element.on(message); } ||
                        requires(T& element, M& message) { element.on(message, AnyArgument{}); } ||
                        requires(T& element, M& message) { element.on(AnyArgument{}, message); };

/// Like `must_travel`, for an event and its handler.
template <class T, class M>
consteval bool must_take_event() {
  if constexpr (HandlesEvent<T, M>) {
    return must_travel<M>();
  } else if constexpr (StartsProcess<T, M>) {
    static_assert(TakesByValue<T, M>,
                  "orrery: a handler that is a Process must take its message by value, because a "
                  "reference would dangle.");
    return must_travel<M>();
  } else {
    static_assert(MentionsEvent<T, M>,
                  "orrery: the element has no handler for this event. Give it a public member "
                  "`void on(Message, orrery::Event<Element>&)`.");
    static_assert(!MentionsEvent<T, M>,
                  "orrery: the handler of this event has the wrong shape. Write `void on(Message, "
                  "orrery::Event<Element>&)`, or in an orrery::Model `Process on(Message)`.");
    return false;
  }
}

}  // namespace detail
}  // namespace orrery
