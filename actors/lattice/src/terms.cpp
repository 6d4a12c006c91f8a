// Exact sums at the speed of vectors, by the extraction of Rump, Ogita and Oishi.
//
// A running sum that starts far above its terms keeps the top bits of each without rounding, and
// what it drops of a term is found exactly. A second sum, further down, takes that. If it drops
// nothing in turn, the two hold all of the total.

#include <orrery/exact_sum.hpp>

#include <algorithm>
#include <cstring>

namespace orrery::detail::lattice {
namespace {

using Reals [[gnu::vector_size(32)]] = double;
using Words [[gnu::vector_size(32)]] = std::int64_t;

constexpr std::size_t width = sizeof(Reals) / sizeof(double);
constexpr std::size_t chains = 4;  ///< So that no addition waits for the one before.
constexpr std::size_t batch = width * chains;
constexpr std::size_t most_terms = 1024;
/// A sum starts so far above the largest term that all of them cannot move it by a quarter.
constexpr double headroom = 4 * most_terms;
constexpr double next_scale = headroom * 0x1p-53;

/// The greatest power of two in a magnitude. Infinite for one that is not finite.
[[gnu::always_inline]] inline double scale_of(const double* terms, std::size_t count) {
  constexpr std::int64_t exponent = 0x7ff0000000000000;
  Reals most[chains]{};
  for (std::size_t i = 0; i < count; i += batch) {
    for (std::size_t chain = 0; chain < chains; ++chain) {
      Words bits;
      std::memcpy(&bits, terms + i + (chain * width), sizeof bits);
      const auto power = reinterpret_cast<Reals>(bits & exponent);
      most[chain] = power > most[chain] ? power : most[chain];
    }
  }
  double scale = 0;
  for (const Reals& each : most) scale = std::max({scale, each[0], each[1], each[2], each[3]});
  return scale;
}

/// Adds the top 80 bits or so of the terms, and leaves the rest of each. False if that is nothing.
[[gnu::always_inline]] inline bool extract(ExactSum& total, const double* terms, double* rest,
                                           std::size_t count, double scale) {
  // A product with a 1 that it cannot see has the compiler use the multipliers to add, too.
  static const volatile double hidden = 1;
  const double one = hidden;
  const double high_start = 3 * headroom * scale;
  const double low_start = high_start * next_scale;
  Reals high[chains];
  Reals low[chains];
  for (std::size_t chain = 0; chain < chains; ++chain) {
    high[chain] = Reals{} + high_start;
    low[chain] = Reals{} + low_start;
  }
  Words left{};
  for (std::size_t i = 0; i < count; i += batch) {
    for (std::size_t chain = 0; chain < chains; ++chain) {
      Reals term;
      std::memcpy(&term, terms + i + (chain * width), sizeof term);
      for (Reals* sum : {&high[chain], &low[chain]}) {
        const Reals before = *sum;
        *sum += term;
        const Reals kept = *sum - (one * before);
        term = sum == &high[chain] ? term - (one * kept) : term - kept;
      }
      std::memcpy(rest + i + (chain * width), &term, sizeof term);
      left |= reinterpret_cast<Words>(term);
    }
  }
  Reals highs{};
  Reals lows{};
  for (std::size_t chain = 0; chain < chains; ++chain) {
    highs += high[chain] - high_start;
    lows += low[chain] - low_start;
  }
  total += highs[0] + highs[1] + highs[2] + highs[3];
  total += lows[0] + lows[1] + lows[2] + lows[3];
  return ((left[0] | left[1] | left[2] | left[3]) & INT64_MAX) != 0;
}

/// For whole batches, of at most `most_terms`.
[[gnu::always_inline]] inline void add_batches(ExactSum& total, const double* terms,
                                               std::size_t count) {
  double rest[most_terms];
  for (int round = 0; round < 3; ++round, terms = rest) {
    const double scale = scale_of(terms, count);
    if (scale > 0x1p900 || scale < 0x1p-900) break;
    if (!extract(total, terms, rest, count, scale)) return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (terms[i] != 0) total += terms[i];
  }
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void add_in_256_bits(ExactSum& total, const double* terms,
                                                 std::size_t count) {
  add_batches(total, terms, count);
}
#endif

void add_in_widest_vectors(ExactSum& total, const double* terms, std::size_t count) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return add_in_256_bits(total, terms, count);
#endif
  add_batches(total, terms, count);
}

}  // namespace

void add_terms(ExactSum& total, std::span<const double> terms) {
  while (terms.size() >= batch) {
    const std::size_t count = std::min(most_terms, terms.size() / batch * batch);
    add_in_widest_vectors(total, terms.data(), count);
    terms = terms.subspan(count);
  }
  for (const double term : terms) total += term;
}

}  // namespace orrery::detail::lattice
