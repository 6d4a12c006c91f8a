#include <orrery/random.hpp>

#include <orrery/detail/array/logarithm.hpp>

#include <cmath>
#include <stdexcept>

#include "bad_parameter.hpp"

namespace orrery {

using detail::logarithm;
using detail::refuse_parameters;

namespace {

struct WideProduct {
  std::uint64_t high, low;
};

WideProduct multiply_wide(std::uint64_t a, std::uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  return {static_cast<std::uint64_t>(Wide{a} * b >> 64U), a * b};
}

}  // namespace

// Philox4x64-10, of Salmon, Moraes, Dror and Shaw (2011).
void Random::refill() {
  std::array<std::uint64_t, 4> block{drawn_ / words_.size(), step_, 0, 0};
#pragma GCC unroll 10
  for (std::uint64_t round = 0; round < 10; ++round) {
    const WideProduct first = multiply_wide(0xd2e7470ee14c6c93U, block[0]);
    const WideProduct second = multiply_wide(0xca5a826395121157U, block[2]);
    block = {second.high ^ block[1] ^ (seed_ + (round * 0x9e3779b97f4a7c15U)), second.low,
             first.high ^ block[3] ^ (owner_ + (round * 0xbb67ae8584caa73bU)), first.low};
  }
  words_ = block;
}

double Random::uniform(double low, double high) {
  if (!std::isfinite(high - low)) refuse_parameters("uniform", {low, high}, "finite bounds");
  return low + ((high - low) * uniform());
}

std::uint64_t Random::below(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument("there is no random number below 0");
  for (;;) {
    const auto [high, low] = multiply_wide((*this)(), bound);
    if (low >= bound || low >= -bound % bound) return high;
  }
}

double Random::exponential(double mean) {
  if (!(mean >= 0)) refuse_parameters("exponential", {mean}, "a mean of 0 or more");
  return -mean * logarithm(static_cast<double>((*this)() >> 11U | 1U) * 0x1p-53);
}

double Random::normal(double mean, double deviation) {
  if (!std::isfinite(mean + deviation) || deviation < 0) {
    refuse_parameters("normal", {mean, deviation}, "a finite mean and a deviation of 0 or more");
  }
  for (;;) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    const double square = (x * x) + (y * y);
    if (square > 0 && square < 1) {
      return mean + (deviation * x * std::sqrt(-2 * logarithm(square) / square));
    }
  }
}

}  // namespace orrery
