#pragma once

// What a law of pair forces is given, and gives.

#include <orrery/particles/space.hpp>

#include <type_traits>

namespace orrery {

/// What a law gives for two particles at the distance r.
struct PairTerms {
  double force_over_r = 0;  ///< -dU/dr / r, so that a positive one pushes them apart.
  double energy = 0;        ///< U. It costs nothing while only forces are asked for.
};

/// Two particles, for a law that depends on more than their distance. Swapping them must not change
/// what it gives.
template <class T>
struct Pair {
  double distance2;  ///< The square of the distance.
  Vector way;        ///< From the first to the second.
  const T& first;
  const T& second;
};

/// A function of the square of the distance, or of a `Pair`. It is also called for some pairs that
/// are out of reach, with the square of the reach as theirs, and that result is dropped.
template <class Law, class T>
concept PairLaw = std::is_invocable_r_v<PairTerms, const Law&, double> ||
                  std::is_invocable_r_v<PairTerms, const Law&, const Pair<T>&>;

/// Sums over all pairs within reach.
struct PairTotals {
  double energy = 0;
  double virial = 0;  ///< Of -r dU/dr. The pressure is (N T + virial / dimensions) / volume.
};

}  // namespace orrery
