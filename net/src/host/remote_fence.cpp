#include "host/remote_fence.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace orrery::net {
namespace {

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool accept_remote_fences(Sharing sharing) {
  return membarrier(sharing == Sharing::threads ? MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED
                                                : MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

void fence_others(Sharing sharing) {
  if (!membarrier(sharing == Sharing::threads ? MEMBARRIER_CMD_PRIVATE_EXPEDITED
                                              : MEMBARRIER_CMD_GLOBAL_EXPEDITED)) {
    throw std::system_error(errno, std::system_category(), "membarrier");
  }
}

}  // namespace orrery::net
