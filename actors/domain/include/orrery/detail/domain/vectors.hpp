#pragma once

// How a loop around a user's function is compiled for vectors of several widths.

// A fused multiply-add rounds differently, and g++ may use it in a loop's vector part but not in
// its remainder, so that the bits would depend on the tiles. Clang decides before it vectorises.
#ifdef __clang__
#define ORRERY_VECTOR_LOOP [[gnu::flatten]]
#define ORRERY_INDEPENDENT_LANES _Pragma("clang loop unroll(full)")
#else
#define ORRERY_VECTOR_LOOP \
  [[gnu::flatten, gnu::optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")]]
#define ORRERY_INDEPENDENT_LANES _Pragma("GCC unroll 1")
#endif

#ifdef __x86_64__
#define ORRERY_256_BITS [[gnu::target("avx2")]]
#else
#define ORRERY_256_BITS
#endif

namespace orrery::detail {

inline int vector_bits() { return __builtin_cpu_supports("avx2") ? 256 : 128; }

}  // namespace orrery::detail
