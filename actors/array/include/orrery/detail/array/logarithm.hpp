#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace orrery::detail {

/// The logarithm of a positive normal number, to a few units in the last place. The C library's is
/// no slower, but its last bit may change from one release to the next, and it is not vectorised.
inline double logarithm(double x) {
  // x = m 2^e with m in [1/√2, √2), and log m = 2 atanh s = 2 (s + s³/3 + s⁵/5 + ...).
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t above = bits - std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const std::int32_t e = static_cast<std::int32_t>(above >> 32U) >> 20;
  const auto m = std::bit_cast<double>(bits - (above >> 52U << 52U));
  const double s = (m - 1) / (m + 1);
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double odd =
      (1. / 3) + s4 * ((1. / 7) + s4 * ((1. / 11) + s4 * ((1. / 15) + s4 * (1. / 19))));
  const double even =
      (1. / 5) + s4 * ((1. / 9) + s4 * ((1. / 13) + s4 * ((1. / 17) + s4 * (1. / 21))));
  return (static_cast<double>(e) * std::numbers::ln2) + (2 * (s + s * (s2 * odd + s4 * even)));
}

}  // namespace orrery::detail
