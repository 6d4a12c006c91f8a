#pragma once

// An actor's life: spawning it, watching it, and its end.

#include <orrery/detail/host.hpp>
#include <orrery/ref.hpp>

namespace orrery {

namespace detail {

Address new_actor_address(int node);
/// The running actor. Throws unless it is of that type.
Address running_actor(const std::type_info& type);
void monitor(const Address& watcher, HandlerId handler, const Address& watched);

/// A failure's `Down` wants a receipt. What the handler then does, or throws, is the watcher's own.
template <class Watcher>
void hear_down(void* watcher, const Envelope& envelope) {
  const auto request = decode<Request>(envelope.payload);
  if (request != Request::none) answer(request, true);
  try {
    dispatch<Watcher, Down, false>(watcher, {.payload = envelope.payload.subspan(sizeof request)});
  } catch (...) {
    handler_threw(Request::none);
  }
}

template <class Watcher>
inline const HandlerId down_handler =
    register_handler({.run = hear_down<Watcher>,
                      .actor = &typeid(Watcher),
                      .message = &typeid(Down),
                      .asks = true,
                      .concurrent = std::derived_from<Watcher, Concurrent>});

template <class T, class... Arguments>
Ref<T> spawn_at(const Address& address, Arguments&&... arguments) {
  if constexpr ((must_travel<Carried<Arguments>>() && ...)) {
    post(address, spawn_handler<T, ActorHost<T>, Carried<Arguments>...>, Pace::now, NoHead{},
         std::tuple<Carried<Arguments>...>(std::forward<Arguments>(arguments)...));
  }
  return RefAccess::make<Ref<T>>(address);
}

}  // namespace detail

/// Creates a `T` on `node` from `arguments`, which travel like a message. The `Ref` can be used at
/// once. If the constructor throws, the actor fails.
template <class T, class... Arguments>
  requires std::is_class_v<T>
Ref<T> spawn(int node, Arguments&&... arguments) {
  return detail::spawn_at<T>(detail::new_actor_address(node),
                             std::forward<Arguments>(arguments)...);
}

/// The running actor, which has to be a `T`.
template <class T>
  requires std::is_class_v<T>
Ref<T> self() {
  return detail::RefAccess::make<Ref<T>>(detail::running_actor(typeid(T)));
}

/// Ends the running actor when its handler ends.
void stop();

/// Has `watcher` sent one `Down` when `watched` ends, or now if it has ended already. The
/// monitor ends with `watcher`, and a failure that it has not heard by then counts as unheard.
template <class Watcher>
void monitor(Ref<Watcher> watcher, AnyRef watched) {
  if constexpr (detail::must_handle<Watcher, Down>()) {
    detail::monitor(detail::RefAccess::address(watcher), detail::down_handler<Watcher>,
                    detail::RefAccess::address(watched));
  }
}

/// `spawn` and `monitor` in one, so that `watcher` hears of an exception from the constructor too.
template <class T, class Watcher, class... Arguments>
  requires std::is_class_v<T>
Ref<T> spawn_monitored(Ref<Watcher> watcher, int node, Arguments&&... arguments) {
  const detail::Address address = detail::new_actor_address(node);
  monitor(watcher, detail::RefAccess::make<AnyRef>(address));
  return detail::spawn_at<T>(address, std::forward<Arguments>(arguments)...);
}

/// From now on, if either actor fails, so does the other, even in the middle of a coroutine. An
/// actor that has ended already counts as failed. The job goes on if a monitor hears of any actor
/// that the failure ends.
void link(AnyRef one, AnyRef other);

}  // namespace orrery
