#pragma once

// The instruction sets that the kernels are not compiled for, since each takes seconds to build.

// Vectors whose size is known only at run time cannot be kept in arrays.
#define ORRERY_NEVER_TARGETED \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4)

// Every aarch64 processor has NEON, and its variants add nothing that the kernels use.
#ifdef __aarch64__
#define HWY_COMPILE_ONLY_STATIC
#endif

// A cell has eight children, and a star few planets, which would leave wider vectors half empty.
#define ORRERY_TOO_WIDE (HWY_AVX3 | HWY_AVX3_DL)
