#pragma once

#include <orrery/detail/array/logarithm.hpp>
#include <orrery/detail/array/streams.hpp>
#include <orrery/detail/lattice/inlining.hpp>
#include <orrery/domain/geometry.hpp>
#include <orrery/random.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <numbers>

ORRERY_BEGIN_INLINED
namespace orrery {

namespace detail::lattice {

/// Threefry2x32 of 16 rounds, in which its authors know of no flaw from 13 on. It only adds,
/// rotates and XORs, as any vector can.
inline std::array<std::uint32_t, 2> threefry(std::uint32_t a, std::uint32_t b,
                                             std::uint32_t low_key, std::uint32_t high_key) {
  const std::array keys{low_key, high_key, 0x1bd11bdaU ^ low_key ^ high_key};
  const auto mix = [&](auto... turns) { ((a += b, b = std::rotl(b, turns) ^ a), ...); };
  const auto add_key = [&](std::uint32_t count) {
    a += keys[count % 3];
    b += keys[(count + 1) % 3] + count;
  };
  add_key(0), mix(13, 15, 26, 6);
  add_key(1), mix(17, 29, 16, 24);
  add_key(2), mix(13, 15, 26, 6);
  add_key(3), mix(17, 29, 16, 24);
  add_key(4);
  return {a, b};
}

/// Of a positive number, to a few units in the last place. `std::sqrt` may have to set `errno`.
inline double square_root(double x) {
  auto inverse = std::bit_cast<double>(0x5fe6eb50c7b537a9U - (std::bit_cast<std::uint64_t>(x) / 2));
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) inverse *= 1.5 - (0.5 * x * inverse * inverse);
  return x * inverse;
}

/// Taylor's series, which is within rounding from -π/2 to π/2.
inline double sine(double x) {
  double sum = 1;
#pragma GCC unroll 10
  for (int n = 20; n > 0; n -= 2) sum = 1 - (sum * (x * x * (1.0 / (n * (n + 1)))));
  return x * sum;
}

}  // namespace detail::lattice

/// Random numbers for one cell and step, with the simplest members of a `Random`. They are
/// vectorised with the rule that draws them. docs/lattices.md gives their bits, which are a
/// promise.
class CellRandom {
 public:
  /// For the library. `call` counts the streams that this cell has asked for under this key.
  CellRandom(std::uint64_t step_key, Point cell, std::uint32_t call) : x_(cell.x), y_(cell.y) {
    const std::uint64_t key = detail::scrambled(step_key + cell.z);
    low_key_ = static_cast<std::uint32_t>(key);
    high_key_ = static_cast<std::uint32_t>(key >> 32U) + call;
  }

  /// The next word.
  std::uint64_t operator()() {
    const auto [low, high] = halves();
    return std::uint64_t{high} << 32U | low;
  }

  /// In [0, 1).
  double uniform() { return fraction_of(halves()); }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  bool chance(double probability) { return uniform() < probability; }
  /// The same in floats, of which a vector holds twice as many.
  bool chance(std::same_as<float> auto probability) {
    const auto [low, high] = halves();
    const auto part = [](std::uint32_t half) {
      return static_cast<float>(static_cast<std::int32_t>(half >> 1U));
    };
    return ((part(high) * 0x1p-31F) + (part(low) * 0x1p-63F) < probability) || probability >= 1;
  }

  /// One of 0 to `bound - 1`. Throws `std::invalid_argument` for 0.
  std::uint64_t below(std::uint64_t bound) {
    if (bound == 0 || bound > UINT32_MAX) return operator Random().below(bound);
    const auto [low, high] = halves();
    return ((high * bound) + ((low * bound) >> 32U)) >> 32U;
  }

  double exponential(double mean = 1) {
    const auto [low, high] = halves();
    return -mean * detail::logarithm(fraction_of({low | 1U << 11U, high}));
  }
  /// Box and Muller's, of two words.
  double normal(double mean = 0, double deviation = 1) {
    const double radius = detail::lattice::square_root(exponential(2));
    return mean +
           (deviation * radius * detail::lattice::sine(std::numbers::pi * (uniform() - 0.5)));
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
  using Halves = std::array<std::uint32_t, 2>;

  Halves halves() { return detail::lattice::threefry(x_, y_, low_key_++, high_key_); }

  /// The top 53 bits, in two parts: before AVX-512, vectors convert no integer of 64 bits.
  static double fraction_of(Halves word) {
    const auto high = static_cast<std::int32_t>(word[1] >> 1U);
    const auto low = static_cast<std::int32_t>((word[1] & 1U) << 21U | word[0] >> 11U);
    return (high * 0x1p-31) + (low * 0x1p-53);
  }

  std::uint32_t x_;
  std::uint32_t y_;
  std::uint32_t low_key_ = 0;
  std::uint32_t high_key_ = 0;
};

}  // namespace orrery
ORRERY_END_INLINED
