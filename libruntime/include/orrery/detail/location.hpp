#pragma once

// What the runtime has to be told when an element moves to another node.
//
// An element's address names its home for ever. The home keeps its monitors and links, and passes
// its messages on. Each `element` here is an address on the current node.

#include <orrery/detail/address.hpp>
#include <orrery/detail/codec.hpp>
#include <orrery/task.hpp>

#include <vector>

namespace orrery::detail {

/// Whether this is the home of a living element that is elsewhere.
bool is_away(const Address& element);

/// On the home of an element that is away: its messages wait here until `redirect`.
void hold_messages(const Address& element);

/// On the home: the element lives on `node`, where it has checked in or never left.
void redirect(const Address& element, int node);

/// On any node, for an element where it lives: has it take no message after its present handler,
/// and ends when that has, or the element. It stays paused until `resume` or `check_out`.
Task<> pause(Address element);
void resume(const Address& element);

/// Whether it is idle or paused.
bool is_between_handlers(const Address& element);

/// For an element that is between handlers, and whose object is about to go. If this is its home,
/// its messages are held. Returns the messages and keyed values that it has yet to take.
std::vector<std::byte> check_out(const Address& element);

/// For an element whose object has been made here, with what `check_out` gave.
void check_in(const Address& element, int home, Bytes waiting);

/// Those for which a message of this node may be on its way, itself included, in ascending order.
std::vector<int> nodes_sent_to();

}  // namespace orrery::detail
