#pragma once

#include <orrery/detail/handler.hpp>
#include <orrery/layout.hpp>
#include <orrery/random.hpp>

#include <concepts>
#include <optional>
#include <span>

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

/// The event being handled, without its element's type.
struct EventContext {
  Scheduler& scheduler;
  void* element;
  double time;
  std::uint32_t index;
  std::uint32_t sender;  ///< `whole_host` if it is no element.
  Random random;

  void schedule(double due, Index target, HandlerId handler, std::uint64_t small_payload) const;
  void schedule(double due, Index target, HandlerId handler, Bytes payload) const;
};

template <class T, class M>
void run_event(void* untyped, const Envelope& envelope) {
  EventContext& context = *static_cast<EventContext*>(untyped);
  Event<T> event(context);
  static_cast<T*>(context.element)->on(decode<M>(envelope.payload), event);
}

template <class T, class M>
inline const HandlerId event_handler =
    register_handler({.run = run_event<T, M>, .actor = &typeid(T), .message = &typeid(M)});

}  // namespace detail

/// What an element of class `T` knows and can do while it handles an event of a `Timeline`.
///
/// An element may schedule for itself at any time from now on, and for another element no sooner
/// than the lookahead from now. Anything else throws `std::invalid_argument`, and an index beyond
/// the array `std::out_of_range`. Messages are values that could travel by `send`.
template <class T>
class Event {
 public:
  explicit Event(detail::EventContext& context) : context_(context) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  /// The simulated time.
  double now() const { return context_.time; }
  /// The element that is handling this.
  Index index() const { return context_.index; }
  /// The element that scheduled it. Empty if it came from `Timeline::schedule`.
  std::optional<Index> sender() const {
    if (context_.sender == detail::whole_host) return std::nullopt;
    return context_.sender;
  }

  /// `Random(seed, index(), n)`, where n counts the events that the element has handled before.
  Random& rng() { return context_.random; }

  template <class M>
    requires HandlesEvent<T, M>
  void at(double time, detail::Target element, const M& message) {
    static_assert(detail::must_travel<M>());
    const Index target = element.index;
    if constexpr (detail::Bitwise<M> && sizeof(M) <= sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      detail::encode(message, reinterpret_cast<std::byte*>(&word));
      context_.schedule(time, target, detail::event_handler<T, M>, word);
    } else if constexpr (detail::Bitwise<M>) {
      context_.schedule(time, target, detail::event_handler<T, M>,
                        std::as_bytes(std::span(&message, 1)));
    } else {
      context_.schedule(time, target, detail::event_handler<T, M>, detail::encoded(message));
    }
  }

  template <class M>
    requires HandlesEvent<T, M>
  void after(double delay, detail::Target target, const M& message) {
    at(now() + delay, target, message);
  }

  /// These two schedule for the element itself.
  template <class M>
    requires HandlesEvent<T, M>
  void at(double time, const M& message) {
    at(time, index(), message);
  }

  template <class M>
    requires HandlesEvent<T, M>
  void after(double delay, const M& message) {
    at(now() + delay, index(), message);
  }

 private:
  detail::EventContext& context_;
};

}  // namespace orrery
