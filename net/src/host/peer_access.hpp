#pragma once

namespace orrery::net {

/// Linux closes a process's entries in /proc to its own user if the program is executable but not
/// readable, and both Orrery and the MPIs share memory through them. This opens them again, unless
/// the program runs with rights that its user has not.
void allow_peer_access();

}  // namespace orrery::net
