#pragma once

// Distributions that are made from data. The usual ones are members of `Random`.

#include <orrery/random.hpp>

#include <vector>

namespace orrery {

/// Draws what `Random::weighted` would, by bisection.
class WeightedChoice {
 public:
  /// Throws `std::invalid_argument` unless they are finite, none is negative and one is positive.
  explicit WeightedChoice(std::vector<double> weights);

  std::size_t operator()(Random& random) const;

 private:
  std::vector<double> running_totals_;
};

/// The continuous distribution that passes through some observations: each stretch between two that
/// are neighbours in size is equally likely, and uniform.
class Empirical {
 public:
  /// In any order. Throws `std::invalid_argument` if there is none, or one is not finite.
  explicit Empirical(std::vector<double> observations);

  double operator()(Random& random) const;

 private:
  std::vector<double> sorted_;
};

}  // namespace orrery
