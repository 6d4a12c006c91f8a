#include <orrery/exact_sum.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "support/catch.hpp"

using orrery::ExactSum;
using Limits = std::numeric_limits<double>;

namespace {

double sum_of(const std::vector<double>& terms) { return ExactSum(terms).value(); }

}  // namespace

TEST_CASE("the exact sum of two doubles is what the processor gives") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 50'000; ++trial) {
    const std::uint64_t bits = random();
    // Half of the pairs are close in size, where they cancel and round.
    const std::uint64_t other =
        trial % 2 == 0 ? random() : bits ^ (random() & 0x83ff'ffff'ffff'ffff);
    const auto a = std::bit_cast<double>(bits);
    const auto b = std::bit_cast<double>(other);
    if (std::isnan(a + b)) continue;
    if (sum_of({a, b}) != a + b) FAIL(std::hexfloat << a << " + " << b);
  }
  CHECK(sum_of({Limits::denorm_min(), Limits::denorm_min()}) == 2 * Limits::denorm_min());
  CHECK(sum_of({Limits::min(), -Limits::denorm_min()}) == Limits::min() - Limits::denorm_min());
}

TEST_CASE("the exact sum rounds once") {
  CHECK(sum_of({}) == 0);
  CHECK(sum_of(std::vector(10, 0.1)) == 1.0);
  CHECK(sum_of({1e100, 1, -1e100, 1e-100, 1e50, -1, -1e50}) == 1e-100);
  CHECK(sum_of({0x1p53, 1}) == 0x1p53);
  CHECK(sum_of({0x1p53, 1, Limits::denorm_min()}) == 0x1p53 + 2);
  CHECK(sum_of({-0x1p53, -3, Limits::denorm_min()}) == -0x1p53 - 2);
  CHECK(sum_of({Limits::max(), Limits::max(), -Limits::max()}) == Limits::max());
  CHECK(sum_of({-Limits::max(), -Limits::max()}) == -Limits::infinity());
}

TEST_CASE("infinities and NaN reach the exact sum") {
  CHECK(sum_of({1, Limits::infinity()}) == Limits::infinity());
  CHECK(sum_of({-Limits::infinity(), 1}) == -Limits::infinity());
  CHECK(std::isnan(sum_of({Limits::infinity(), -Limits::infinity()})));
  CHECK(std::isnan((ExactSum() + (ExactSum() += Limits::quiet_NaN())).value()));
}

TEST_CASE("the exact sum depends on neither order nor partition") {
  std::mt19937_64 random(2);
  std::vector<double> terms{0.1};
  for (int i = 0; i < 2000; ++i) {
    const double term = std::ldexp(static_cast<double>(random()), i - 1100);
    terms.insert(terms.end(), {term, -term});
  }
  for (std::size_t share = 1; share < 4000; share = 3 * share + 1) {
    std::ranges::shuffle(terms, random);
    ExactSum total;
    for (std::size_t first = 0; first < terms.size(); first += share) {
      total += ExactSum(std::span(terms).subspan(first, std::min(share, terms.size() - first)));
    }
    CHECK(total.value() == 0.1);
  }
}
