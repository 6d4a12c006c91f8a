#pragma once

// In a table that is ordered by address, a host lies together with its elements.

#include <orrery/detail/address.hpp>

namespace orrery::detail {

/// Whether `address` is `actor` or one of its elements. Both are on one node.
inline bool is_within(const Address& address, const Address& actor) {
  return actor.is_element() ? address == actor : address.host == actor.host;
}

/// The least address that is within `actor`.
inline Address first_within(const Address& actor) {
  return {actor.host, actor.is_element() ? actor.index : 0, actor.node};
}

}  // namespace orrery::detail
