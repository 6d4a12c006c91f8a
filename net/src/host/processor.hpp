#pragma once

namespace orrery::net {

#ifdef __x86_64__

/// Starts to take a cache line from the other cores, ahead of a store to it.
inline void prefetch_for_writing(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

/// One turn of a spin. Without it, the loads in flight make the way out of the loop slower.
inline void relax() { __builtin_ia32_pause(); }

/// Above 2 KiB `memcpy` turns to `rep movsb`. Between cores that is several times faster than its
/// vector loop on a Zen 5, and several times slower on a Zen 3.
inline bool has_slow_string_moves() { return __builtin_cpu_is("amdfam19h"); }

#else

inline void prefetch_for_writing(const void* address) { __builtin_prefetch(address, 1); }
inline void relax() {}
inline bool has_slow_string_moves() { return false; }

#endif

}  // namespace orrery::net
