#include <orrery/random.hpp>

#include <orrery/detail/array/logarithm.hpp>

// Only the scalar generator is used, and the vector types cost seconds to compile.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <cmath>
#include <stdexcept>

#include "bad_parameter.hpp"

namespace orrery {

using detail::logarithm;
using detail::refuse_parameters;

void Random::refill() {
  const auto block =
      r123::Philox4x64_R<10>()({{drawn_ / words_.size(), step_, 0, 0}}, {{seed_, owner_}});
  words_ = {block[0], block[1], block[2], block[3]};
}

double Random::uniform(double low, double high) {
  if (!std::isfinite(high - low)) refuse_parameters("uniform", {low, high}, "finite bounds");
  return low + ((high - low) * uniform());
}

std::uint64_t Random::below(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument("there is no random number below 0");
  for (;;) {
    std::uint64_t high = 0;
    const std::uint64_t low = mulhilo64((*this)(), bound, &high);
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
