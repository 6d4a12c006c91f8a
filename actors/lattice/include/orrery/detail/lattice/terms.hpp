#pragma once

#include <orrery/exact_sum.hpp>

#include <span>

namespace orrery::detail::lattice {

/// A guess at the terms of a sum. Only the speed depends on it.
struct TermSizes {
  double scale = 1;  ///< A power of two near the largest.
  bool vary_widely = false;
};

/// Adds what `ExactSum::operator+=` would, several times as fast. Gives a guess for further terms.
TermSizes add_terms(ExactSum& total, std::span<const double> terms, TermSizes sizes = {});

}  // namespace orrery::detail::lattice
