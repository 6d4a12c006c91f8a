#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

namespace orrery {

namespace detail {
struct RandomAccess;
}  // namespace detail

/// Random numbers that depend on who draws them and at which step, never on the node or the order
/// of the work. A stream is named, not stored: making one costs nothing.
///
/// The bits are a promise. Words 4b to 4b + 3 of a stream are Philox4x64-10 of the counter
/// (b, step, 0, 0) under the key (seed, owner). The distributions are the ones stated here, in
/// plain IEEE arithmetic. Those of `<random>` accept this class too, but differ between libraries.
/// A parameter for which a distribution does not exist throws `std::invalid_argument`.
class Random {
 public:
  /// `owner` is such as the index of an element, and `step` a count of its events.
  Random(std::uint64_t seed, std::uint64_t owner, std::uint64_t step = 0)
      : seed_(seed), owner_(owner), step_(step) {}

  /// The next word.
  std::uint64_t operator()() {
    if (drawn_ % words_.size() == 0) refill();
    return words_[drawn_++ % words_.size()];
  }

  /// In [0, 1): the top 53 bits of one word.
  double uniform() { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }
  /// `low + (high - low) * uniform()`.
  double uniform(double low, double high);
  /// `uniform() < probability`, so never at 0 and always at 1.
  bool chance(double probability) { return uniform() < probability; }

  /// One of 0 to `bound - 1`, without bias: the high half of a word times `bound`, drawn again
  /// while the low half is below 2^64 mod `bound`. Throws `std::invalid_argument` for 0.
  std::uint64_t below(std::uint64_t bound);

  /// Positive: `-mean * log(u)`, where u is the top 52 bits of one word and a 1, as a fraction.
  double exponential(double mean = 1);

  /// The first of the two values of Marsaglia's polar method.
  double normal(double mean = 0, double deviation = 1);
  /// Its logarithm is `normal(mu, sigma)`.
  double lognormal(double mu, double sigma);
  /// Its mean is `shape * scale`.
  double gamma(double shape, double scale = 1);
  double beta(double a, double b);
  /// `scale * exponential()^(1 / shape)`.
  double weibull(double shape, double scale = 1);
  double triangular(double low, double mode, double high);

  // These two take constant time, for a mean or a number of trials of up to 10^12.
  std::int64_t poisson(double mean);
  std::int64_t binomial(std::int64_t trials, double probability);

  /// A position in `weights`, with a chance in proportion to its weight. For a long list that is
  /// used again, <orrery/distributions.hpp> has a faster way.
  std::size_t weighted(std::span<const double> weights);
  std::size_t weighted(std::initializer_list<double> weights) {
    return weighted(std::span(weights.begin(), weights.size()));
  }

  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

 private:
  friend detail::RandomAccess;

  void refill();

  std::uint64_t seed_;
  std::uint64_t owner_;
  std::uint64_t step_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint64_t, 4> words_{};
};

/// Shows a checkpoint what names a stream and its position.
struct detail::RandomAccess {
  template <class Archive>
  static void serialize(Archive& archive, Random& random) {
    archive(random.seed_, random.owner_, random.step_, random.drawn_);
    if constexpr (Archive::is_loading::value) random.refill();
  }
};

}  // namespace orrery
