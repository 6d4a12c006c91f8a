// Exact sums at the speed of vectors, in two ways.
//
// The quick one needs to know roughly how large the terms are. It cuts each into two or three
// parts, adds those up, and asks the processor whether it has had to round.
//
// The sure one is the extraction of Rump, Ogita and Oishi. A running sum that starts far above its
// terms keeps the top bits of each without rounding, and what it drops of a term is found exactly.
// A second sum, further down, takes that. If it drops nothing in turn, the two hold the total.

#include <orrery/detail/lattice/terms.hpp>

#include <algorithm>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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
constexpr double least_scale = 0x1p-900;
constexpr double most_scale = 0x1p900;

[[gnu::always_inline]] inline double sum_of(const Reals& lanes) {
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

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
  total += sum_of(highs);
  total += sum_of(lows);
  return ((left[0] | left[1] | left[2] | left[3]) & INT64_MAX) != 0;
}

/// For whole batches, of at most `most_terms`.
[[gnu::always_inline]] inline void add_batches(ExactSum& total, const double* terms,
                                               std::size_t count) {
  double rest[most_terms];
  for (int round = 0; round < 3; ++round, terms = rest) {
    const double scale = scale_of(terms, count);
    if (scale > most_scale || scale < least_scale) break;
    if (!extract(total, terms, rest, count, scale)) return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (terms[i] != 0) total += terms[i];
  }
}

[[gnu::always_inline]] inline void add_surely(ExactSum& total, std::span<const double> terms) {
  for (std::size_t done = 0; done < terms.size(); done += most_terms) {
    add_batches(total, &terms[done], std::min(most_terms, terms.size() - done));
  }
}

#ifdef __x86_64__
/// Notes whether any arithmetic is inexact while it lives.
class RoundingWatch {
 public:
  RoundingWatch() { _mm_setcsr(_MM_MASK_MASK); }
  RoundingWatch(const RoundingWatch&) = delete;
  RoundingWatch& operator=(const RoundingWatch&) = delete;
  ~RoundingWatch() { _mm_setcsr(before_); }

  /// The compiler can move no arithmetic on this value across the call, and knows nothing of it.
  static double pinned(double value) {
    asm volatile("" : "+x"(value) : : "memory");
    return value;
  }
  bool has_seen_any() const {
    return (_mm_getcsr() & (_MM_EXCEPT_INEXACT | _MM_EXCEPT_INVALID)) != 0;
  }

  /// Emulators such as Valgrind keep no flags.
  static bool works() {
    const RoundingWatch watch;
    pinned(1 / pinned(3));
    return watch.has_seen_any();
  }

 private:
  unsigned before_ = _mm_getcsr();
};

/// Adds nothing, and gives false, if a term is far from `scale`. Two parts reach from about 2^8
/// times that down to 2^-34, and a third to 2^-76.
template <std::size_t Parts>
[[gnu::target("avx2,fma")]] bool add_quickly(ExactSum& total, std::span<const double> terms,
                                             double scale) {
  constexpr double finer = 0x1p42;
  const RoundingWatch watch;
  const double unit = RoundingWatch::pinned(scale) * 0x1p-38;
  const double per_unit = 1 / unit;
  const double one = RoundingWatch::pinned(1);  // As in `extract`.
  Reals sums[2][Parts]{};
  for (std::size_t i = 0; i < terms.size(); i += 2 * width) {
#pragma GCC unroll 2
    for (std::size_t chain = 0; chain < 2; ++chain) {
      Reals rest = _mm256_loadu_pd(&terms[i + (chain * width)]);
#pragma GCC unroll 2
      for (std::size_t part = 0; part + 1 < Parts; ++part) {
        rest *= part == 0 ? per_unit : finer;
        const Reals whole = _mm256_round_pd(rest, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
        sums[chain][part] += whole;
        rest -= one * whole;
      }
      sums[chain][Parts - 1] += rest;
    }
  }
  double parts[Parts];
#pragma GCC unroll 3
  for (std::size_t part = 0; part < Parts; ++part) {
    const double worth = Parts == 3 && part > 0 ? unit / finer : unit;
    parts[part] = RoundingWatch::pinned(worth * sum_of(sums[0][part] + sums[1][part]));
  }
  if (watch.has_seen_any()) return false;
  for (const double part : parts) total += part;
  return true;
}

[[gnu::target("avx2,fma")]] void add_in_256_bits(ExactSum& total, std::span<const double> terms,
                                                 TermSizes& sizes) {
  static const bool can_watch = RoundingWatch::works();
  const auto attempt = sizes.vary_widely ? add_quickly<3> : add_quickly<2>;
  if (can_watch && attempt(total, terms, sizes.scale)) return;
  const double scale = std::clamp(scale_of(terms.data(), terms.size()), least_scale, most_scale);
  sizes = {scale, sizes.vary_widely || scale == sizes.scale};
  add_surely(total, terms);
}
#endif

void add_in_widest_vectors(ExactSum& total, std::span<const double> terms,
                           [[maybe_unused]] TermSizes& sizes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return add_in_256_bits(total, terms, sizes);
#endif
  add_surely(total, terms);
}

}  // namespace

TermSizes add_terms(ExactSum& total, std::span<const double> terms, TermSizes sizes) {
  while (terms.size() >= batch) {
    const std::size_t count = std::min(2 * most_terms, terms.size() / batch * batch);
    add_in_widest_vectors(total, terms.first(count), sizes);
    terms = terms.subspan(count);
  }
  for (const double term : terms) total += term;
  return sizes;
}

}  // namespace orrery::detail::lattice
