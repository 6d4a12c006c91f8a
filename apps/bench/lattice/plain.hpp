#pragma once

// Loops as one would write them without a library. They are compiled for this processor.

namespace bench::lattice {

struct Timed {
  double seconds = 0;  ///< Of one step.
  double check = 0;    ///< A number that sums up the result.
};

/// Red-black sweeps from all spins up. The check is the magnetisation.
Timed plain_ising(int side, int sweeps, double temperature);
/// For A x = 1. The check is the sum of x.
Timed plain_conjugate_gradients(int side, int iterations);

/// Bytes a second that so many threads read and write together, far beyond their caches.
double memory_bandwidth(int threads);
/// Operations a second of one core on doubles, where a fused multiply-add counts as two.
double fma_peak();

}  // namespace bench::lattice
