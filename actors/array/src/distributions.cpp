// Every function here is made of IEEE's basic operations, so its bits depend on no library.

#include <orrery/distributions.hpp>

#include <orrery/detail/array/logarithm.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "bad_parameter.hpp"

namespace orrery {

using detail::logarithm;
using detail::refuse_parameters;

void detail::refuse_parameters(const char* distribution, std::initializer_list<double> given,
                               const char* needed) {
  std::string list;
  for (const double number : given) list += fmt::format("{}{}", list.empty() ? "" : ", ", number);
  throw std::invalid_argument(fmt::format("{}({}): it needs {}", distribution, list, needed));
}

namespace {

/// Beyond this, rounding would spoil the tests by which counts are rejected.
constexpr double largest_count = 1e12;
/// Counts with a smaller mean are found by inversion.
constexpr double least_mean_for_rejection = 10;

bool is_positive(double number) { return number > 0 && std::isfinite(number); }

/// e^x, as 2^k e^r with |r| ≤ (log 2) / 2.
double antilogarithm(double x) {
  constexpr double log2_high = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers): a part.
  constexpr double log2_low = 0x1.a39ef35793c76p-33;
  static constexpr std::array taylor = [] {
    std::array<double, 14> terms{1};
    for (int n = 1; n < std::ssize(terms); ++n) terms[n] = terms[n - 1] / n;
    return terms;
  }();
  x = std::clamp(x, -800.0, 800.0);
  const double k = std::floor((x * std::numbers::log2e) + 0.5);
  const double r = x - (k * log2_high) - (k * log2_low);
  double sum = 0;
  for (std::size_t n = taylor.size(); n-- > 0;) sum = (sum * r) + taylor[n];
  return std::ldexp(sum, static_cast<int>(k));
}

/// By Stirling's series, where that is exact to rounding.
double log_factorial(double n) {
  if (n < 18) {
    double product = 1;
    for (int factor = 2; factor <= n; ++factor) product *= factor;
    return logarithm(product);
  }
  constexpr double log_root_two_pi = 0.9189385332046727;
  const double s = 1 / (n * n);
  const double series = (1. / 12) - (s * ((1. / 360) - (s * ((1. / 1260) - (s / 1680)))));
  return ((n + 0.5) * logarithm(n)) - n + log_root_two_pi + (series / n);
}

/// In (0, 1).
double open_uniform(Random& random) { return static_cast<double>(random() >> 11U | 1U) * 0x1p-53; }

/// Marsaglia and Tsang's method, for a shape of 1 or more.
double standard_gamma(Random& random, double shape) {
  const double d = shape - (1. / 3);
  const double c = 1 / std::sqrt(9 * d);
  for (;;) {
    const double x = random.normal();
    const double root = 1 + (c * x);
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = open_uniform(random);
    if (u < 1 - (0.0331 * x * x * x * x) ||
        logarithm(u) < (x * x / 2) + (d * (1 - v + logarithm(v)))) {
      return d * v;
    }
  }
}

/// The logarithm of a gamma variate, which for a small shape is too near 0 to be held itself.
double log_gamma_variate(Random& random, double shape) {
  const double boosted = logarithm(standard_gamma(random, shape + 1));
  return std::max(boosted - (random.exponential() / shape), std::numeric_limits<double>::lowest());
}

/// Inversion from 0 upwards. `ratio(k)` is the chance of k + 1 over that of k.
std::int64_t count_up(Random& random, double chance_of_none, auto ratio) {
  for (;;) {  // Again only if rounding has left the chances short of 1.
    double left = random.uniform();
    double chance = chance_of_none;
    for (std::int64_t k = 0; chance > 0; ++k) {
      if (left < chance) return k;
      left -= chance;
      chance *= ratio(static_cast<double>(k));
    }
  }
}

/// The hat of Hörmann's transformed rejection with a squeeze: PTRS and BTRS.
struct Hat {
  double a, b, centre, height, squeeze;
};

std::int64_t count_under(Random& random, const Hat& hat, double most, auto log_chance) {
  for (;;) {
    const double u = open_uniform(random) - 0.5;
    const double v = open_uniform(random);
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((((2 * hat.a / margin) + hat.b) * u) + hat.centre);
    if (k < 0 || k > most) continue;
    if ((margin >= 0.07 && v <= hat.squeeze) ||
        logarithm(v * hat.height / ((hat.a / (margin * margin)) + hat.b)) <= log_chance(k)) {
      return static_cast<std::int64_t>(k);
    }
  }
}

/// Throws unless they can be weights.
double total_of(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) {
    if (!(weight >= 0)) throw std::invalid_argument(fmt::format("a weight cannot be {}", weight));
    total += weight;
  }
  if (std::isnormal(total)) return total;
  throw std::invalid_argument(
      fmt::format("weights need a positive, finite total, and these have {}", total));
}

}  // namespace

double Random::lognormal(double mu, double sigma) {
  if (!std::isfinite(mu + sigma) || sigma < 0) {
    refuse_parameters("lognormal", {mu, sigma}, "a finite mu and a sigma of 0 or more");
  }
  return antilogarithm(normal(mu, sigma));
}

double Random::gamma(double shape, double scale) {
  if (!is_positive(shape) || !is_positive(scale)) {
    refuse_parameters("gamma", {shape, scale}, "a positive shape and scale");
  }
  return scale * (shape >= 1 ? standard_gamma(*this, shape)
                             : antilogarithm(log_gamma_variate(*this, shape)));
}

double Random::beta(double a, double b) {
  if (!is_positive(a) || !is_positive(b)) refuse_parameters("beta", {a, b}, "positive shapes");
  if (a >= 1 && b >= 1) {
    const double x = standard_gamma(*this, a);
    return x / (x + standard_gamma(*this, b));
  }
  const double log_x = log_gamma_variate(*this, a);
  return 1 / (1 + antilogarithm(log_gamma_variate(*this, b) - log_x));
}

double Random::weibull(double shape, double scale) {
  if (!is_positive(shape) || !is_positive(scale)) {
    refuse_parameters("weibull", {shape, scale}, "a positive shape and scale");
  }
  return scale * antilogarithm(logarithm(exponential()) / shape);
}

double Random::triangular(double low, double mode, double high) {
  const double width = high - low;
  if (!std::isfinite(width) || std::isnan(mode) || mode < low || mode > high) {
    refuse_parameters("triangular", {low, mode, high}, "finite low, mode and high, in that order");
  }
  const double u = uniform();
  return u * width < mode - low ? low + std::sqrt(u * width * (mode - low))
                                : high - std::sqrt((1 - u) * width * (high - mode));
}

std::int64_t Random::poisson(double mean) {
  if (!(mean >= 0) || mean > largest_count) {
    refuse_parameters("poisson", {mean}, "a mean from 0 to 1e12");
  }
  if (mean < least_mean_for_rejection) {
    return count_up(*this, antilogarithm(-mean), [&](double k) { return mean / (k + 1); });
  }
  const double b = 0.931 + (2.53 * std::sqrt(mean));
  const Hat hat{.a = -0.059 + (0.02483 * b),
                .b = b,
                .centre = mean + 0.43,
                .height = 1.1239 + (1.1328 / (b - 3.4)),
                .squeeze = 0.9277 - (3.6224 / (b - 2))};
  return count_under(*this, hat, 2 * largest_count,
                     [&](double k) { return (k * logarithm(mean)) - mean - log_factorial(k); });
}

std::int64_t Random::binomial(std::int64_t trials, double probability) {
  const auto n = static_cast<double>(trials);
  const double p = probability;
  if (n < 0 || n > largest_count || !(p >= 0) || p > 1) {
    refuse_parameters("binomial", {n, p}, "from 0 to 1e12 trials, and a probability from 0 to 1");
  }
  if (p > 0.5) return trials - binomial(trials, 1 - p);
  const double q = 1 - p;
  if (n * p < least_mean_for_rejection) {
    const double log_q = q == 1 ? -p : logarithm(q) * p / (1 - q);  // Undoes the rounding of q.
    return count_up(*this, antilogarithm(n * log_q),
                    [&](double k) { return (n - k) * p / ((k + 1) * q); });
  }
  const double deviation = std::sqrt(n * p * q);
  const double b = 1.15 + (2.53 * deviation);
  const Hat hat{.a = -0.0873 + (0.0248 * b) + (0.01 * p),
                .b = b,
                .centre = (n * p) + 0.5,
                .height = (2.83 + (5.1 / b)) * deviation,
                .squeeze = 0.92 - (4.2 / b)};
  const double mode = std::floor((n + 1) * p);
  return count_under(*this, hat, n, [&](double k) {
    return (log_factorial(mode) - log_factorial(k)) +
           (log_factorial(n - mode) - log_factorial(n - k)) + ((k - mode) * logarithm(p / q));
  });
}

std::size_t Random::weighted(std::span<const double> weights) {
  const double point = total_of(weights) * uniform();
  double running = 0;
  for (std::size_t i = 0; i + 1 < weights.size(); ++i) {
    running += weights[i];
    if (point < running) return i;
  }
  return weights.size() - 1;
}

WeightedChoice::WeightedChoice(std::vector<double> weights) : running_totals_(std::move(weights)) {
  total_of(running_totals_);
  std::partial_sum(running_totals_.begin(), running_totals_.end(), running_totals_.begin());
}

std::size_t WeightedChoice::operator()(Random& random) const {
  const double point = running_totals_.back() * random.uniform();
  return std::upper_bound(running_totals_.begin(), running_totals_.end() - 1, point) -
         running_totals_.begin();
}

Empirical::Empirical(std::vector<double> observations) : sorted_(std::move(observations)) {
  if (sorted_.empty() || !std::ranges::all_of(sorted_, [](double x) { return std::isfinite(x); })) {
    throw std::invalid_argument("an empirical distribution needs observations, all of them finite");
  }
  std::ranges::sort(sorted_);
}

double Empirical::operator()(Random& random) const {
  const double place = random.uniform() * static_cast<double>(sorted_.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double gap = sorted_[std::min(below + 1, sorted_.size() - 1)] - sorted_[below];
  return sorted_[below] + (gap * (place - static_cast<double>(below)));
}

}  // namespace orrery
