#pragma once

#include <orrery/detail/dispatch.hpp>
#include <orrery/timer.hpp>

#include <functional>
#include <string>

namespace orrery {

struct Down;

namespace detail {
struct RefAccess;
}

/// Names an actor of any type. Like a `Ref`, it is trivially copyable, owns nothing, is empty by
/// default, and can be sent.
class AnyRef {
 public:
  AnyRef() = default;

  explicit operator bool() const { return address_.node >= 0; }
  /// The node that the actor was created on.
  int node() const { return address_.node; }

  /// Ends the actor, after the messages that the caller has sent it so far.
  void stop() const;

  /// Waits for the actor to end. The task is one of its monitors, until it is cancelled.
  Task<Down> ended() const;

  /// Back-pressure: waits while much of what this node has sent is on its way to the actor's node,
  /// or waits for the actor there or in a timer here. It costs next to nothing otherwise.
  Task<> room() const;

  friend auto operator<=>(const AnyRef&, const AnyRef&) = default;

 private:
  friend detail::RefAccess;

  detail::Address address_;
};

/// What a monitor hears when an actor ends.
struct Down {
  AnyRef actor;
  bool failed = false;  ///< False if it stopped, or had ended before it was monitored.
  std::string reason;
};

namespace detail {

struct RefAccess {
  static const Address& address(const AnyRef& ref) { return ref.address_; }

  template <std::derived_from<AnyRef> R>
  static R make(const Address& address) {
    R ref;
    static_cast<AnyRef&>(ref).address_ = address;
    return ref;
  }
};

}  // namespace detail

/// Names an actor of class `T`, which may be incomplete until a message is sent.
///
/// Each way of sending takes a message, `send(message)`, or its fields, `send<Message>(fields...)`.
/// The `Buffer`s of an rvalue go with it; those of an lvalue are copied.
template <class T>
class Ref : public AnyRef {
 public:
  /// Sends one way. It never blocks.
  template <class M = detail::Deduced, class... Fields>
  void send(Fields&&... fields) const {
    using Message = detail::MessageFrom<M, Fields...>;
    if constexpr (detail::must_handle<T, Message>()) {
      detail::post(address(), detail::message_handler<T, Message, false>,
                   detail::pace_for(address()), detail::NoHead{},
                   detail::make_message<Message>(std::forward<Fields>(fields)...));
    }
  }

  /// Sends one way, once `delay` has passed.
  template <class M = detail::Deduced, class... Fields>
  Timer send_after(Duration delay, Fields&&... fields) const {
    using Message = detail::MessageFrom<M, Fields...>;
    if constexpr (detail::must_handle<T, Message>()) {
      return detail::post_after(
          delay, address(), detail::message_handler<T, Message, false>,
          detail::encoded(detail::make_message<Message>(std::forward<Fields>(fields)...)));
    } else {
      return {};
    }
  }

  /// Sends at once, and returns a `Task` that gives the handler's result or throws `ActorError`.
  template <class M = detail::Deduced, class... Fields>
  [[nodiscard]] auto ask(Fields&&... fields) const {
    return ask_until<M>(detail::forever, std::forward<Fields>(fields)...);
  }

  /// Like `ask`, but gives up after `timeout`. The handler may still run.
  template <class M = detail::Deduced, class... Fields>
  [[nodiscard]] auto ask_within(Duration timeout, Fields&&... fields) const {
    return ask_until<M>(detail::ticks_of(timeout), std::forward<Fields>(fields)...);
  }

 private:
  const detail::Address& address() const { return detail::RefAccess::address(*this); }

  template <class M, class... Fields>
  auto ask_until(net::Time patience, Fields&&... fields) const {
    using Message = detail::MessageFrom<M, Fields...>;
    detail::refuse_unsafe_temporaries<Fields...>();
    if constexpr (!detail::must_handle<T, Message>()) {
      return Task<>();
    } else {
      using R = detail::Awaited<detail::Returned<T, Message>>;
      if constexpr (detail::must_travel<detail::AnswerFor<R>>()) {
        return detail::request<R>(address(), detail::message_handler<T, Message, true>, patience,
                                  detail::make_message<Message>(std::forward<Fields>(fields)...));
      } else {
        return Task<R>();
      }
    }
  }
};

}  // namespace orrery

template <>
struct std::hash<orrery::AnyRef> {
  std::size_t operator()(const orrery::AnyRef& ref) const noexcept {
    // Only an element's index is the same on any node count, as a container's order has to be.
    const orrery::detail::Address& address = orrery::detail::RefAccess::address(ref);
    return address.is_element() ? address.index : hash_value(address);
  }
};

template <class T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): Ref is a type of ours.
struct std::hash<orrery::Ref<T>> : std::hash<orrery::AnyRef> {};
