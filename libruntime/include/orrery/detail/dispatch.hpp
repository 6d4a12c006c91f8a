#pragma once

// From a payload to `actor.on(message)`.

#include <orrery/detail/request.hpp>

#include <memory>

namespace orrery::detail {

/// Base of the runtime's own messages, which any actor takes: they have `apply_to(actor)`.
struct Call {};

template <class M>
concept IsCall = std::same_as<typename M::Kind, Call>;

/// Base of the runtime's own actors whose coroutine handlers do not hold up other messages.
struct Concurrent {};

template <class T, class M>
concept Handles = IsCall<M> || requires(T& actor, M& message) { actor.on(std::move(message)); } ||
                  requires(T& actor, M& message) { actor.on(message); };

template <class T, class M>
  requires Handles<T, M>
auto handle(T& actor, M& message) {
  if constexpr (IsCall<M>) {
    return message.apply_to(actor);
  } else if constexpr (requires { actor.on(std::move(message)); }) {
    return actor.on(std::move(message));
  } else {
    return actor.on(message);
  }
}

/// The type that `T`'s handler for `M` returns.
template <class T, class M>
using Returned = decltype(handle(std::declval<T&>(), std::declval<M&>()));

template <class T, class M, class R = Returned<T, M>>
concept TakesByValue = requires { static_cast<R (T::*)(M)>(&T::on); } || requires {
  static_cast<R (T::*)(M) const>(&T::on);
} || requires { static_cast<R (*)(M)>(&T::on); };

/// Like `must_travel`, for a message and its handler.
template <class T, class M>
consteval bool must_handle() {
  static_assert(Handles<T, M>,
                "orrery: the actor has no handler for this message. Give it a public member "
                "`on(Message)`.");
  if constexpr (Handles<T, M>) {
    static_assert(!IsTask<Returned<T, M>> || IsCall<M> || TakesByValue<T, M>,
                  "orrery: a handler that returns a Task must take its message by value, because "
                  "a reference would dangle after the first co_await.");
    return must_travel<M>();
  } else {
    return false;
  }
}

/// Keeps the running actor busy until `handler` calls `handler_ended`.
void occupy(Task<> handler, Request request);
void handler_ended();

/// Lets a task of the runtime's run to its end.
void detach(Task<> task);

template <bool Asks, class R>
Task<> conclude(Task<R> handler, Request request) {
  try {
    if constexpr (Asks && !std::is_void_v<R>) {
      answer(request, co_await handler);
    } else {
      co_await handler;
      if constexpr (Asks) answer(request, Nothing{});
    }
  } catch (...) {
    handler_threw(request);
  }
  handler_ended();
}

template <class T, class M, bool Asks>
void dispatch(void* object, const Envelope& envelope) {
  using R = Returned<T, M>;
  T& actor = *static_cast<T*>(object);
  const Request request = Asks ? decode<Request>(envelope.payload) : Request::none;
  M message = decode<M>(envelope.payload.subspan(Asks ? sizeof(Request) : 0));
  if constexpr (IsTask<R> && std::derived_from<T, Concurrent>) {
    detach(conclude<Asks>(handle(actor, message), request));
  } else if constexpr (IsTask<R>) {
    occupy(conclude<Asks>(handle(actor, message), request), request);
  } else if constexpr (Asks && !std::is_void_v<R>) {
    answer(request, handle(actor, message));
  } else {
    handle(actor, message);
    if constexpr (Asks) answer(request, Nothing{});
  }
}

template <class T, class M, bool Asks>
inline const HandlerId message_handler =
    register_handler({.run = dispatch<T, M, Asks>,
                      .discard = discard < M,
                      Asks ? sizeof(Request) : 0 >,
                      .copy_out = copy_out_for<M, (Asks ? sizeof(Request) : 0)>(),
                      .actor = &typeid(T),
                      .message = &typeid(M),
                      .asks = Asks,
                      .concurrent = std::derived_from<T, Concurrent>});

/// In place of a message's type: take it from the one argument.
struct Deduced {};

/// The argument itself if it is a whole message, or else an `M` made of the arguments.
template <class M, class... Fields>
decltype(auto) make_message(Fields&&... fields) {
  if constexpr (sizeof...(Fields) == 1 && (std::same_as<M, std::remove_cvref_t<Fields>> && ...)) {
    return (std::forward<Fields>(fields), ...);
  } else {
    return M{std::forward<Fields>(fields)...};
  }
}

template <class M, class... Fields>
struct MessageOf : std::type_identity<M> {};
template <class Only>
struct MessageOf<Deduced, Only> : std::type_identity<Carried<Only>> {};

template <class M, class... Fields>
using MessageFrom = typename MessageOf<M, Fields...>::type;

}  // namespace orrery::detail
