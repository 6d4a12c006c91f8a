#pragma once

namespace orrery::net {

/// Who shares a piece of memory.
enum class Sharing { threads, processes };

/// Lets others run `fence_others` on this process. False where the kernel or a sandbox forbids it.
bool accept_remote_fences(Sharing sharing);

/// Acts as a full fence in this thread and, at some point during the call, in every thread that
/// accepts it. The side of a protocol that runs rarely so pays for the side that runs often.
void fence_others(Sharing sharing);

}  // namespace orrery::net
