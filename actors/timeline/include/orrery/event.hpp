#pragma once

#include <orrery/detail/timeline/event_context.hpp>

#include <span>

namespace orrery {

/// What an element of any class knows and can do while it handles an event of a `Timeline`.
///
/// An element may schedule for itself at any time from now on, and for another element no sooner
/// than the lookahead from now. Anything else throws `std::invalid_argument`, and an index beyond
/// the array `std::out_of_range`. Messages are values that could travel by `send`.
class AnyEvent {
 public:
  explicit AnyEvent(detail::EventContext& context) : context_(context) {}
  AnyEvent(const AnyEvent&) = delete;
  AnyEvent& operator=(const AnyEvent&) = delete;

  /// The simulated time.
  double now() const { return context_.time; }
  /// The element that is handling this.
  Index index() const { return context_.index; }
  /// The element that scheduled it, by its index in its own array. Empty if it came from outside.
  std::optional<Index> sender() const { return context_.sender_index(); }
  /// The same as a `Ref`, which is empty unless the sender is a `U`.
  template <class U>
  Ref<U> sender() const {
    return detail::RefAccess::make<Ref<U>>(
        context_.sender_address(detail::element_construction<U>));
  }
  /// The timeline's array of `U`.
  template <class U>
  Array<U> array() const {
    return Array<U>(context_.array_of(detail::element_construction<U>));
  }

  /// `Random(seed, index(), n)`, where n counts the events that the element has handled before. In
  /// the timeline's array k, from 0, the index has k 2^28 added.
  Random& rng() { return context_.random; }

  /// These two schedule for an element of any of the timeline's arrays.
  template <class U, class M>
  void at(double time, Ref<U> element, const M& message, const EventOptions& options = {}) {
    const detail::Address& address = detail::RefAccess::address(element);
    schedule<U>(time, address.host, address.index, message, options);
  }

  template <class U, class M>
  void after(double delay, Ref<U> element, const M& message, const EventOptions& options = {}) {
    at(now() + delay, element, message, options);
  }

  /// Adds an element to the array of `U`, made as the first were. `message` is its first event,
  /// after a `delay` of at least the lookahead.
  template <class U, class M>
  void spawn(double delay, const M& message, Priority priority = {}) {
    if constexpr (detail::must_take_event<U, M>()) {
      context_.schedule_birth(now() + delay, detail::element_construction<U>,
                              detail::event_handler<U, M>, priority, detail::encoded(message));
    }
  }

  /// Does nothing if the event has happened, or has been cancelled. One for another element has to
  /// be at least the lookahead away.
  void cancel(const EventId& event) { context_.cancel(event); }

 protected:
  template <class U, class M>
  void schedule(double time, detail::HostId array, Index target, const M& message,
                const EventOptions& options) {
    const EventId id = add<U>(time, array, target, message, Priority(options.priority));
    if (options.id != nullptr) *options.id = id;
  }

 private:
  template <class U, class M>
  EventId add(double time, detail::HostId array, Index target, const M& message,
              Priority priority) {
    if constexpr (!detail::must_take_event<U, M>()) {
      return {};
    } else if constexpr (detail::Bitwise<M> && sizeof(M) <= sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      detail::encode(message, reinterpret_cast<std::byte*>(&word));
      return context_.schedule(time, array, target, detail::event_handler<U, M>, priority, word);
    } else if constexpr (detail::Bitwise<M>) {
      return context_.schedule(time, array, target, detail::event_handler<U, M>, priority,
                               std::as_bytes(std::span(&message, 1)));
    } else {
      return context_.schedule(time, array, target, detail::event_handler<U, M>, priority,
                               detail::encoded(message));
    }
  }

  detail::EventContext& context_;
};

/// An event of an element of class `T`, which can name those of its own array by index.
template <class T>
class Event : public AnyEvent {
 public:
  using AnyEvent::after;
  using AnyEvent::AnyEvent;
  using AnyEvent::at;

  template <class M>
  void at(double time, detail::Target element, const M& message, const EventOptions& options = {}) {
    schedule<T>(time, detail::EventContext::own_array, element.index, message, options);
  }

  template <class M>
  void after(double delay, detail::Target element, const M& message,
             const EventOptions& options = {}) {
    at(now() + delay, element, message, options);
  }

  /// These two schedule for the element itself.
  template <class M>
  void at(double time, const M& message, const EventOptions& options = {}) {
    schedule<T>(time, detail::EventContext::own_array, index(), message, options);
  }

  template <class M>
  void after(double delay, const M& message, const EventOptions& options = {}) {
    at(now() + delay, message, options);
  }
};

}  // namespace orrery
