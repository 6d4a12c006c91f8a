#pragma once

// The table of handlers, and the names by which errors know actors.

#include <orrery/detail/handler.hpp>

#include <array>
#include <limits>
#include <string>

namespace orrery::detail {

/// A property of the program and not of a node: it is filled before `main`, and then only read.
extern constinit std::array<Handler, std::numeric_limits<HandlerId>::max() + 1> handlers;

inline void discard_payload(const Envelope& envelope) {
  if (const auto discard = handlers[envelope.handler].discard) discard(envelope.payload);
}

/// "Person[17]", or "the root task".
std::string actor_name(const Context& context);

/// "Person[17] on node 2".
std::string locate(const Context& context);

/// "Person[17] on node 2, handling Expose".
std::string describe(const Context& context);

/// "Expose from Clock to Person[17] on node 2".
std::string describe(const Envelope& envelope);

/// The text of the exception being handled.
std::string caught_text();

}  // namespace orrery::detail
