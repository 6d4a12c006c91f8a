#pragma once

// Operations for reductions.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace orrery {

namespace detail {

[[noreturn]] void throw_sum_overflow(int bits, bool is_signed);

/// Of a NaN, and of a pair, array or struct that compares by one.
template <class T>
bool is_unordered(const T& value) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(value);
  } else {
    const T& same = value;
    return !(value == same);
  }
}

template <bool Least, class T>
T extreme(const T& left, const T& right) {
  if constexpr (std::floating_point<T>) {
    // One NaN, and -0 below +0, so that the order of the operands changes no bit.
    if (std::isunordered(left, right)) return std::numeric_limits<T>::quiet_NaN();
    if (left == right) return std::signbit(left) == Least ? left : right;
  } else {
    if (is_unordered(left)) return left;
    if (is_unordered(right)) return right;
  }
  return Least ? std::min(left, right) : std::max(left, right);
}

}  // namespace detail

/// Adds. A reduction by it gives a `SumOf` the values, and throws `std::overflow_error` where that
/// cannot hold the total. `std::plus<>()` wraps around instead, as suits a checksum.
struct Sum {
  template <class T>
    requires requires(const T& value) { value + value; }
  T operator()(const T& left, const T& right) const {
    if constexpr (std::same_as<T, bool>) {
      if (left && right) detail::throw_sum_overflow(1, false);
      return left || right;
    } else if constexpr (std::integral<T>) {
      T total = 0;
      if (__builtin_add_overflow(left, right, &total)) {
        detail::throw_sum_overflow(8 * sizeof(T), std::is_signed_v<T>);
      }
      return total;
    } else {
      return static_cast<T>(left + right);
    }
  }
};

/// These two give NaN if any value is.
struct Minimum {
  template <std::totally_ordered T>
  T operator()(const T& left, const T& right) const {
    return detail::extreme<true>(left, right);
  }
};

struct Maximum {
  template <std::totally_ordered T>
  T operator()(const T& left, const T& right) const {
    return detail::extreme<false>(left, right);
  }
};

inline constexpr Sum sum{};
inline constexpr Minimum minimum{};
inline constexpr Maximum maximum{};

/// `std::uint64_t` for unsigned integers, `std::int64_t` for the others and for `bool`, `double`
/// for `float`, and any other type itself.
template <class T>
using SumOf = std::conditional_t<std::integral<T>,
                                 std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>,
                                                    std::uint64_t, std::int64_t>,
                                 std::conditional_t<std::same_as<T, float>, double, T>>;

namespace detail {

/// 128 bits. No partial sum overflows, so whether the total does cannot depend on the grouping.
struct WideInteger {
  std::uint64_t low = 0;
  std::int64_t high = 0;

  friend WideInteger operator+(WideInteger left, WideInteger right) {
    const std::uint64_t total = left.low + right.low;
    return {total, left.high + right.high + (total < left.low ? 1 : 0)};
  }
};

/// The operation behind `count`.
struct CountTrue : Sum {};

/// How values become the partial results that `Operation` combines, and those the result.
template <class Value, class Operation>
struct Reduction {
  using Result = std::conditional_t<std::same_as<Operation, Sum>, SumOf<Value>, Value>;
  using Partial = Result;
  /// Whether the order and grouping of the values change no bit.
  static constexpr bool any_order =
      std::is_arithmetic_v<Value> &&
      (std::same_as<Operation, Minimum> || std::same_as<Operation, Maximum>);

  static Partial begin(Value value) { return value; }
  static Result end(Partial partial) { return partial; }
};

template <std::integral Value>
struct Reduction<Value, Sum> {
  using Result = SumOf<Value>;
  using Partial = WideInteger;
  static constexpr bool any_order = true;

  static Partial begin(Result value) {
    return {static_cast<std::uint64_t>(value), high_word_of(value)};
  }
  static Result end(Partial partial) {
    const auto result = static_cast<Result>(partial.low);
    if (partial.high != high_word_of(result)) throw_sum_overflow(64, std::is_signed_v<Result>);
    return result;
  }

 private:
  static std::int64_t high_word_of(Result value) { return std::cmp_less(value, 0) ? -1 : 0; }
};

template <class Value>
struct Reduction<Value, CountTrue> {
  using Result = std::size_t;
  using Partial = Result;
  static constexpr bool any_order = true;

  static Partial begin(const Value& value) { return static_cast<bool>(value) ? 1 : 0; }
  static Result end(Partial partial) { return partial; }
};

}  // namespace detail
}  // namespace orrery
