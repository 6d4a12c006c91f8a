#include <orrery/random.hpp>

// Only the scalar generator is used, and the vector types cost seconds to compile.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace orrery {

namespace {

/// The logarithm of a positive normal number, to a few units in the last place. The C library's is
/// no slower, but its last bit may change from one release to the next.
double logarithm(double x) {
  // x = m 2^e with m in [1/√2, √2), and log m = 2 atanh s = 2 (s + s³/3 + s⁵/5 + ...).
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t e = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> 52;
  const auto m = std::bit_cast<double>(bits - (e << 52));
  const double s = (m - 1) / (m + 1);
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double odd =
      (1. / 3) + s4 * ((1. / 7) + s4 * ((1. / 11) + s4 * ((1. / 15) + s4 * (1. / 19))));
  const double even =
      (1. / 5) + s4 * ((1. / 9) + s4 * ((1. / 13) + s4 * ((1. / 17) + s4 * (1. / 21))));
  return (static_cast<double>(e) * std::numbers::ln2) + (2 * (s + s * (s2 * odd + s4 * even)));
}

}  // namespace

void Random::refill() {
  const auto block =
      r123::Philox4x64_R<10>()({{drawn_ / words_.size(), step_, 0, 0}}, {{seed_, owner_}});
  words_ = {block[0], block[1], block[2], block[3]};
}

double Random::uniform(double low, double high) { return low + ((high - low) * uniform()); }

std::uint64_t Random::below(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument("there is no random number below 0");
  for (;;) {
    std::uint64_t high = 0;
    const std::uint64_t low = mulhilo64((*this)(), bound, &high);
    if (low >= bound || low >= -bound % bound) return high;
  }
}

double Random::exponential(double mean) {
  return -mean * logarithm(static_cast<double>((*this)() >> 11U | 1U) * 0x1p-53);
}

double Random::normal(double mean, double deviation) {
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
