#pragma once

#include <orrery/detail/array/logarithm.hpp>
#include <orrery/detail/array/streams.hpp>
#include <orrery/domain/geometry.hpp>
#include <orrery/random.hpp>

#include <array>
#include <cstdint>

namespace orrery {

namespace detail::lattice {

/// The first 64 bits of Philox4x32-10. Its products have 32 bits a side, which vectors can form.
inline std::uint64_t philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
  auto [a, b, c, d] = counter;
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32U);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * a;
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * c;
    a = static_cast<std::uint32_t>(second >> 32U) ^ b ^ low_key;
    b = static_cast<std::uint32_t>(second);
    c = static_cast<std::uint32_t>(first >> 32U) ^ d ^ high_key;
    d = static_cast<std::uint32_t>(first);
    low_key += 0x9e3779b9;
    high_key += 0xbb67ae85;
  }
  return std::uint64_t{b} << 32U | a;
}

}  // namespace detail::lattice

/// Random numbers for one cell and step, with the members of a `Random`. All but `normal` are
/// vectorised with the rule that draws them. docs/lattices.md gives their bits, which are a
/// promise.
class CellRandom {
 public:
  /// For the library. `call` counts the streams that this cell has asked for in this step.
  CellRandom(std::uint64_t tagged_seed, std::uint64_t step, Point cell, std::uint32_t call,
             std::uint64_t addressee = 0)
      : counter_{static_cast<std::uint32_t>(cell.x), static_cast<std::uint32_t>(cell.y), call, 0} {
    using detail::scrambled;
    key_ = scrambled(scrambled(scrambled(tagged_seed) + step) + cell.z + (addressee << 32U));
  }

  /// The next word.
  std::uint64_t operator()() {
    const std::uint64_t word = detail::lattice::philox(counter_, key_);
    ++counter_[3];
    return word;
  }

  /// In [0, 1).
  double uniform() { return fraction_of((*this)()); }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  bool chance(double probability) { return uniform() < probability; }

  /// One of 0 to `bound - 1`. Throws `std::invalid_argument` for 0.
  std::uint64_t below(std::uint64_t bound) {
    if (bound == 0 || bound > UINT32_MAX) return operator Random().below(bound);
    const std::uint64_t word = (*this)();
    return (((word >> 32U) * bound) + (((word & UINT32_MAX) * bound) >> 32U)) >> 32U;
  }

  double exponential(double mean = 1) {
    return -mean * detail::logarithm(fraction_of((*this)() | 1U << 11U));
  }
  double normal(double mean = 0, double deviation = 1) {
    return operator Random().normal(mean, deviation);
  }

  /// A stream that is named by the next two words, for a function that takes a `Random`.
  operator Random() {
    const std::uint64_t seed = (*this)();
    return {seed, (*this)(), UINT64_MAX};
  }

  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

 private:
  /// The top 53 bits, in two parts: before AVX-512, vectors convert no integer of 64 bits.
  static double fraction_of(std::uint64_t word) {
    const auto high = static_cast<std::int32_t>(word >> 33U);
    const auto low = static_cast<std::int32_t>(word >> 11U & 0x3fffffU);
    return (high * 0x1p-31) + (low * 0x1p-53);
  }

  std::array<std::uint32_t, 4> counter_;
  std::uint64_t key_ = 0;
};

}  // namespace orrery
