// Each distribution against its law, as the C library's functions give it.

#include <orrery/distributions.hpp>

#include <cmath>
#include <functional>
#include <map>

#include "support/catch.hpp"

namespace {

using orrery::Random;
using Law = std::function<double(double)>;

constexpr int draws = 100'000;

/// Kolmogorov and Smirnov's test, at a level of 1 in 10,000.
bool follows(const std::function<double(Random&)>& draw, const Law& share_below) {
  Random random(7, 1);
  std::vector<double> sample(draws);
  for (double& value : sample) value = draw(random);
  std::ranges::sort(sample);
  double distance = 0;
  for (int i = 0; i < draws; ++i) {
    distance = std::max(distance, std::abs(share_below(sample[i]) - ((i + 0.5) / draws)));
  }
  return distance * std::sqrt(draws) < 2.23;
}

/// Pearson's test, within four deviations. Rare counts are taken together.
bool counts_follow(const std::function<std::int64_t(Random&)>& draw, const Law& log_chance) {
  Random random(7, 2);
  std::map<std::int64_t, int> seen;
  for (int i = 0; i < draws; ++i) ++seen[draw(random)];
  double squares = 0;
  double classes = 0;
  double others_seen = draws;
  double others_expected = draws;
  for (const auto& [count, times] : seen) {
    const double expected = draws * std::exp(log_chance(static_cast<double>(count)));
    if (expected < 10) continue;
    squares += std::pow(times - expected, 2) / expected;
    ++classes;
    others_seen -= times;
    others_expected -= expected;
  }
  squares += std::pow(others_seen - others_expected, 2) / std::max(others_expected, 1.0);
  return classes > 1 && squares < classes + (4 * std::sqrt(2 * classes));
}

double gamma_law(double shape, double x) {
  double sum = 0;
  double term = 1 / shape;
  for (int n = 1; term > sum * 1e-12; ++n) {
    sum += term;
    term *= x / (shape + n);
  }
  return sum * std::exp((shape * std::log(x)) - x - std::lgamma(shape));
}

}  // namespace

TEST_CASE("continuous distributions follow their laws") {
  for (const double shape : {0.05, 0.7, 1.0, 2.5, 40.0}) {
    INFO(shape);
    CHECK(follows([&](Random& r) { return r.gamma(shape, 3); },
                  [&](double x) { return gamma_law(shape, x / 3); }));
    CHECK(follows([&](Random& r) { return r.weibull(shape, 3); },
                  [&](double x) { return 1 - std::exp(-std::pow(x / 3, shape)); }));
    CHECK(follows([&](Random& r) { return r.beta(shape, 2); },
                  [&](double x) { return std::pow(x, shape) * (1 + (shape * (1 - x))); }));
    CHECK(follows([&](Random& r) { return r.lognormal(1, shape); },
                  [&](double x) { return std::erfc((1 - std::log(x)) / shape / M_SQRT2) / 2; }));
  }
  CHECK(follows([](Random& r) { return r.beta(0.5, 0.5); },
                [](double x) { return std::asin(std::sqrt(x)) / M_PI_2; }));
  CHECK(follows(
      [](Random& r) { return r.triangular(1, 2, 5); },
      [](double x) { return x < 2 ? std::pow(x - 1, 2) / 4 : 1 - (std::pow(5 - x, 2) / 12); }));
  CHECK(follows(orrery::Empirical({10, 0, 2}),
                [](double x) { return x < 2 ? x / 4 : 0.5 + ((x - 2) / 16); }));
  CHECK_FALSE(
      follows([](Random& r) { return r.gamma(2.55); }, [](double x) { return gamma_law(2.5, x); }));
}

TEST_CASE("counts follow their laws") {
  for (const double mean : {0.1, 3.0, 9.99, 10.0, 47.5, 1e5}) {
    INFO(mean);
    CHECK(
        counts_follow([&](Random& r) { return r.poisson(mean); },
                      [&](double k) { return (k * std::log(mean)) - mean - std::lgamma(k + 1); }));
  }
  using Case = std::pair<double, double>;
  for (const Case& each :
       {Case{1, 0.3}, {12, 0.5}, {20, 0.5}, {90, 0.8}, {1e9, 2e-9}, {1e6, 0.1}}) {
    const double n = each.first;
    const double p = each.second;
    INFO(n << " trials of " << p);
    CHECK(counts_follow([&](Random& r) { return r.binomial(std::llround(n), p); },
                        [&](double k) {
                          return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) +
                                 (k * std::log(p)) + ((n - k) * std::log1p(-p));
                        }));
  }
  const std::vector<double> weights{0, 1, 0, 6, 3, 0};
  const orrery::WeightedChoice choice(weights);
  CHECK(counts_follow(choice, [&](double k) { return std::log(weights.at(std::lround(k)) / 10); }));
  Random one(3, 4);
  Random other = one;
  int alike = 0;
  for (int i = 0; i < 1000; ++i) alike += one.weighted(weights) == choice(other) ? 1 : 0;
  CHECK(alike == 1000);
}

TEST_CASE("distributions hold at the edges of their parameters, and refuse what lies beyond") {
  Random r(1, 1);
  CHECK((r.poisson(0) == 0 && r.binomial(0, 0.5) == 0));
  CHECK((r.binomial(9, 0) == 0 && r.binomial(9, 1) == 9));
  CHECK((r.triangular(2, 2, 2) == 2 && orrery::Empirical({4.0, 4.0})(r) == 4));
  CHECK(r.lognormal(2, 0) == Approx(std::exp(2)).epsilon(1e-15));
  CHECK(static_cast<double>(r.poisson(1e12)) == Approx(1e12).margin(5e6));
  CHECK_FALSE(std::isnan(r.beta(1e-5, 1e-5)));

  CHECK_THROWS_WITH(r.gamma(0, 2), "gamma(0, 2): it needs a positive shape and scale");
  for (const double bad : {-1.0, std::nan("")}) {
    CHECK_THROWS_AS(r.exponential(bad), std::invalid_argument);
    CHECK_THROWS_AS(r.normal(0, bad), std::invalid_argument);
    CHECK_THROWS_AS(r.lognormal(0, bad), std::invalid_argument);
    CHECK_THROWS_AS(r.gamma(1, bad), std::invalid_argument);
    CHECK_THROWS_AS(r.beta(bad, 1), std::invalid_argument);
    CHECK_THROWS_AS(r.weibull(bad), std::invalid_argument);
    CHECK_THROWS_AS(r.triangular(0, bad, 1), std::invalid_argument);
    CHECK_THROWS_AS(r.poisson(bad), std::invalid_argument);
    CHECK_THROWS_AS(r.binomial(5, bad), std::invalid_argument);
    CHECK_THROWS_AS(r.weighted({2, bad}), std::invalid_argument);
  }
  CHECK_THROWS_AS(r.uniform(0, std::nan("")), std::invalid_argument);
  CHECK_THROWS_AS(r.binomial(-1, 0.5), std::invalid_argument);
  CHECK_THROWS_AS(r.weighted({0, 0}), std::invalid_argument);
  CHECK_THROWS_AS(orrery::Empirical(std::vector<double>()), std::invalid_argument);
}

// The bits are a promise, so these are simply what the first release of them gave.
TEST_CASE("the further distributions keep their bits") {
  Random r(1, 2, 3);
  std::uint64_t digest = 0;
  for (int i = 0; i < 1000; ++i) {
    for (const double value :
         {r.lognormal(1, 2), r.gamma(0.5), r.gamma(3), r.beta(0.5, 2), r.beta(2, 3), r.weibull(2),
          r.triangular(0, 1, 3), static_cast<double>(r.poisson(i * 0.1)),
          static_cast<double>(r.binomial(i, 0.1)), static_cast<double>(r.weighted({1, 2, 3}))}) {
      digest = (digest * 31) + std::bit_cast<std::uint64_t>(value);
    }
  }
  CHECK(digest == 0x6f9e737993424391U);
}
