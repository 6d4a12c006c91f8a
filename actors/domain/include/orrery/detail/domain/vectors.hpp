#pragma once

// How a loop around a user's function is compiled for vectors of several widths.

#ifndef __x86_64__
#define ORRERY_256_BITS
#define ORRERY_512_BITS
#elif defined(__clang__)  // Its AVX-512 always fuses, and the bits would depend on the CPU.
#define ORRERY_256_BITS [[gnu::target("avx2")]]
#define ORRERY_512_BITS [[gnu::target("avx2")]]
#else
#define ORRERY_256_BITS [[gnu::target("avx2")]]
#define ORRERY_512_BITS \
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,prefer-vector-width=512")]]
#endif

namespace orrery::detail {

/// The widest vectors of this CPU that there is a loop for. Off x86 all loops have the same
/// vectors, and that for 256 bits serves the most rules.
inline int vector_bits() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return 512;
  return __builtin_cpu_supports("avx2") ? 256 : 128;
#else
  return 256;
#endif
}

}  // namespace orrery::detail
