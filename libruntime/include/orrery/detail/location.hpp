#pragma once

// What the runtime has to be told when an element moves to another node.
//
// An element's address names its home for ever. The home keeps its monitors and links, and passes
// its messages on. Each `element` here is an address on the current node.

#include <orrery/detail/address.hpp>
#include <orrery/detail/codec.hpp>

#include <vector>

namespace orrery::detail {

/// Whether this is the home of a living element that is elsewhere.
bool is_away(const Address& element);

/// On the home of an element that is away: its messages wait here until `redirect`.
void hold_messages(const Address& element);

/// On the home: the element lives on `node`, where it has checked in or never left.
void redirect(const Address& element, int node);

/// For an element that is not busy, and whose object is about to go. If this is its home, its
/// messages are held. Returns the keyed values that it has yet to receive.
std::vector<std::byte> check_out(const Address& element);

/// For an element whose object has been made here, with what `check_out` gave.
void check_in(const Address& element, int home, Bytes keyed_values);

}  // namespace orrery::detail
