#include "host/peer_access.hpp"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace orrery::net {

void allow_peer_access() {
  if (getauxval(AT_SECURE) == 0 && access("/proc/self/exe", R_OK) != 0) prctl(PR_SET_DUMPABLE, 1);
}

}  // namespace orrery::net
