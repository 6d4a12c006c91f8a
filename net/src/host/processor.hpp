#pragma once

namespace orrery::net {

#ifdef __x86_64__

/// Starts to take a cache line from the other cores, ahead of a store to it.
inline void prefetch_for_writing(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

/// One turn of a spin. Without it, the loads in flight make the way out of the loop slower.
inline void relax() { __builtin_ia32_pause(); }

#else

inline void prefetch_for_writing(const void* address) { __builtin_prefetch(address, 1); }
inline void relax() {}

#endif

}  // namespace orrery::net
