// MPICH yields the processor after every poll that finds nothing, which hides much of the
// difference between providers. Preloading this takes the system call out, for all alike.

#include <sched.h>

int sched_yield() noexcept { return 0; }
