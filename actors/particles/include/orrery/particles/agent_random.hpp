#pragma once

#include <orrery/detail/array/streams.hpp>
#include <orrery/random.hpp>

#include <cstdint>
#include <ranges>
#include <stdexcept>

namespace orrery {

/// Random numbers for one agent and phase: SplitMix64, whose stream costs a nanosecond to begin.
/// docs/particles.md gives their bits, which are a promise.
class AgentRandom {
 public:
  /// For the library. `key` has to be a random word itself.
  AgentRandom(std::uint64_t key, std::uint64_t owner)
      : state_(key + (owner * 0xd1b54a32d192ed03U)) {}

  /// The next word.
  std::uint64_t operator()() { return detail::scrambled(state_ += 0x9e3779b97f4a7c15U); }

  /// In [0, 1).
  double uniform() { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  bool chance(double probability) { return uniform() < probability; }

  /// One of 0 to `bound - 1`. Throws `std::invalid_argument` for 0.
  std::uint64_t below(std::uint64_t bound) {
    if (bound == 0 || bound > UINT32_MAX) return stream().below(bound);
    __extension__ using Product = unsigned __int128;
    return static_cast<std::uint64_t>(Product{(*this)()} * bound >> 64U);
  }

  /// One of `choices`, of which there has to be at least one.
  template <std::ranges::random_access_range Choices>
  std::ranges::range_reference_t<Choices> pick(Choices&& choices) {
    if (std::ranges::empty(choices)) throw std::invalid_argument("there is nothing to pick from");
    return std::ranges::begin(choices)[below(std::ranges::size(choices))];
  }

  double exponential(double mean = 1) { return stream().exponential(mean); }
  double normal(double mean = 0, double deviation = 1) { return stream().normal(mean, deviation); }

  /// A stream that is named by the next two words, for the other distributions.
  Random stream() {
    const std::uint64_t seed = (*this)();
    return {seed, (*this)(), UINT64_MAX};
  }

  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

 private:
  std::uint64_t state_;
};

}  // namespace orrery
