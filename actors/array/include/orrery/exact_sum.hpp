#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace orrery {

/// A sum of doubles that is rounded once, at the end.
///
/// Floating-point addition is not associative, so an ordinary sum changes with the way its terms
/// are divided among members. This one is a fixed-point number that spans the whole range of
/// `double`: any order and any partition give the same bits. It can travel in messages.
class ExactSum {
 public:
  ExactSum() = default;
  explicit ExactSum(std::span<const double> terms);

  ExactSum& operator+=(double term);
  ExactSum& operator+=(const ExactSum& other);
  friend ExactSum operator+(ExactSum left, const ExactSum& right) { return left += right; }

  /// The nearest double, and the even one in a tie. Zero is +0. With a NaN among the terms, or
  /// infinities of both signs, it is NaN.
  double value() const;

 private:
  void carry();

  /// Digit i counts units of 2^(32i - 1074). Its upper bits collect what has not been carried yet.
  std::array<std::int64_t, 68> digits_{};
  std::uint32_t terms_since_carry_ = 0;
  std::uint32_t infinities_ = 0;  ///< A bit for each sign. NaN sets both.
};

}  // namespace orrery
