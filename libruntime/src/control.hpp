#pragma once

// The runtime's own messages. Each is an aggregate with a `route` and what to do when it arrives.

#include <orrery/detail/handler.hpp>

#include "node.hpp"

namespace orrery::detail {

template <class M>
concept Control = requires(M message, Node& node, const Envelope& envelope) {
  { M::route } -> std::convertible_to<Route>;
  message.arrive(node, envelope);
};

template <Control M>
void run_control(void* /*object*/, const Envelope& envelope) {
  decode<M>(envelope.payload).arrive(Node::current(), envelope);
}

template <Control M>
inline const HandlerId control_handler =
    register_handler({.run = run_control<M>, .message = &typeid(M), .route = M::route});

template <Control M>
void tell(const Address& to, const M& message) {
  if constexpr (M::route == Route::out_of_band) {
    Node::current().outbox.send_out_of_band(to, control_handler<M>, encoded(message));
  } else {
    post(to, control_handler<M>, Pace::now, NoHead{}, message);
  }
}

template <Control M>
void tell(int node, const M& message) {
  tell(Address{.node = node}, message);
}

}  // namespace orrery::detail
