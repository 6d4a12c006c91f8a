#pragma once

namespace orrery::net {

/// How a core gets a cache line to itself ahead of time, while another core shares it.
enum class Takeover {
  by_prefetch,
  by_store  ///< On AMD's Zen 4, a prefetch does nothing to a line that the core has already.
};

#ifdef __x86_64__

inline Takeover takeover_of_this_processor() {
  const bool zen_4 = __builtin_cpu_is("amdfam19h") && __builtin_cpu_supports("avx512f");
  return zen_4 ? Takeover::by_store : Takeover::by_prefetch;
}

/// Starts to take a cache line from the other cores, ahead of a store to it.
inline void prefetch_for_writing(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

/// One turn of a spin. Without it, the loads in flight make the way out of the loop slower.
inline void relax() { __builtin_ia32_pause(); }

#else

inline Takeover takeover_of_this_processor() { return Takeover::by_prefetch; }
inline void prefetch_for_writing(const void* address) { __builtin_prefetch(address, 1); }
inline void relax() {
#ifdef __aarch64__
  asm volatile("yield");
#endif
}

#endif

}  // namespace orrery::net
