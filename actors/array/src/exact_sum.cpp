#include <orrery/exact_sum.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace orrery {
namespace {

constexpr int digit_bits = 32;
constexpr std::int64_t digit_mask = (std::int64_t{1} << digit_bits) - 1;
constexpr int fraction_bits = std::numeric_limits<double>::digits - 1;
constexpr int least_exponent = -1074;
/// Each term adds less than 2^32 to a digit, and two sums can be added before they are carried.
constexpr std::uint32_t most_terms_uncarried = 1U << 29;

constexpr std::uint32_t positive_infinity = 1;
constexpr std::uint32_t negative_infinity = 2;
constexpr std::uint32_t not_a_number = positive_infinity | negative_infinity;

/// Rounds a number whose digits are all carried and not negative.
double round_to_double(std::span<const std::int64_t> digits) {
  const auto bit = [&](int position) {
    return static_cast<std::uint64_t>(digits[position / digit_bits] >> (position % digit_bits)) & 1;
  };
  int top = static_cast<int>(digits.size()) - 1;
  while (top > 0 && digits[top] == 0) --top;
  const int width =
      top * digit_bits + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(digits[top])));

  const int dropped = std::max(0, width - (fraction_bits + 1));
  std::uint64_t significand = 0;
  for (int position = width - 1; position >= dropped; --position) {
    significand = 2 * significand + bit(position);
  }
  if (dropped > 0 && bit(dropped - 1) != 0) {
    const int half = dropped - 1;
    const std::int64_t below_half = (std::int64_t{1} << (half % digit_bits)) - 1;
    const bool above_half =
        (digits[half / digit_bits] & below_half) != 0 ||
        std::ranges::any_of(digits.first(half / digit_bits), [](auto digit) { return digit != 0; });
    if (above_half || significand % 2 != 0) ++significand;
  }
  return std::ldexp(static_cast<double>(significand), dropped + least_exponent);
}

}  // namespace

ExactSum::ExactSum(std::span<const double> terms) {
  for (const double term : terms) *this += term;
}

ExactSum& ExactSum::operator+=(double term) {
  if (!std::isfinite(term)) {
    const std::uint32_t infinity = term > 0 ? positive_infinity : negative_infinity;
    infinities_ |= std::isnan(term) ? not_a_number : infinity;
    return *this;
  }
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(term));
  const auto exponent = static_cast<int>(bits >> fraction_bits);
  const int position = std::max(exponent, 1) - 1;  // Subnormals have no leading 1.
  const std::uint64_t significand = bits - (static_cast<std::uint64_t>(position) << fraction_bits);

  const int shift = position % digit_bits;
  const auto low = static_cast<std::int64_t>((significand << shift) & digit_mask);
  const auto high = static_cast<std::int64_t>(significand >> (digit_bits - shift));
  const std::int64_t sign = std::signbit(term) ? -1 : 1;
  const int digit = position / digit_bits;
  digits_[digit] += sign * low;
  digits_[digit + 1] += sign * (high & digit_mask);
  digits_[digit + 2] += sign * (high >> digit_bits);
  if (++terms_since_carry_ == most_terms_uncarried) carry();
  return *this;
}

ExactSum& ExactSum::operator+=(const ExactSum& other) {
  for (std::size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
  infinities_ |= other.infinities_;
  carry();
  return *this;
}

void ExactSum::carry() {
  for (std::size_t i = 0; i + 1 < digits_.size(); ++i) {
    digits_[i + 1] += digits_[i] >> digit_bits;
    digits_[i] &= digit_mask;
  }
  terms_since_carry_ = 0;
}

double ExactSum::value() const {
  using Limits = std::numeric_limits<double>;
  if (infinities_ == not_a_number) return Limits::quiet_NaN();
  if (infinities_ == positive_infinity) return Limits::infinity();
  if (infinities_ == negative_infinity) return -Limits::infinity();

  ExactSum magnitude = *this;
  magnitude.carry();
  if (magnitude.digits_.back() >= 0) return round_to_double(magnitude.digits_);
  for (std::int64_t& digit : magnitude.digits_) digit = -digit;
  magnitude.carry();
  return -round_to_double(magnitude.digits_);
}

}  // namespace orrery
