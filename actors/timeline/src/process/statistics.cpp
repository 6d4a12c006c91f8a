#include <orrery/process/statistics.hpp>

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "environment.hpp"

namespace orrery {

namespace {

constexpr double none = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t batch_size = 255;

void check_share(double share) {
  if (share >= 0 && share <= 1) return;
  throw std::invalid_argument(fmt::format("a quantile is from 0 to 1, not {}", share));
}

/// The values that have so many others below them. `above` is `below` or the next.
std::pair<double, double> at_ranks(std::vector<double> values, std::int64_t below,
                                   std::int64_t above) {
  std::ranges::nth_element(values, values.begin() + below);
  return {values[below], *std::min_element(values.begin() + above, values.end())};
}

}  // namespace

void detail::Moments::add(double value) {
  if (count++ == 0) first = min = max = value;
  sum += value - first;
  squares += (value - first) * (value - first);
  min = std::min(min, value);
  max = std::max(max, value);
}

/// Counts values by their distance from an origin, in 256 classes for each power of two. A class
/// stands for the mean of its values, so whole numbers and other repeated ones stay as they are.
class detail::Histogram {
 public:
  explicit Histogram(double origin) : origin_(origin) {}

  void add(double value) {
    const double distance = value - origin_;
    Class& own =
        distance == 0 ? at_origin_ : (distance > 0 ? above_ : below_).at(std::abs(distance));
    ++own.count;
    own.sum += distance;
  }

  /// The value that has `rank` others below it.
  double at(std::int64_t rank) const {
    double distance = 0;
    const auto pass = [&](const Class& one) {
      if (rank >= 0 && rank < one.count) distance = one.sum / static_cast<double>(one.count);
      rank -= one.count;
    };
    std::ranges::for_each(below_.classes.rbegin(), below_.classes.rend(), pass);
    pass(at_origin_);
    std::ranges::for_each(above_.classes, pass);
    return origin_ + distance;
  }

 private:
  struct Class {
    std::int64_t count = 0;
    double sum = 0;
  };

  struct Side {
    Class& at(double distance) {
      const std::size_t number = std::bit_cast<std::uint64_t>(distance) >> 44U;
      if (number - first >= classes.size()) [[unlikely]] {
        extend_to(number);
      }
      return classes[number - first];
    }

    void extend_to(std::size_t number) {
      if (classes.empty()) first = number;
      if (number >= first) return classes.resize(number - first + 1);
      const std::size_t more = std::min(first, std::max(first - number, classes.size() / 4));
      classes.insert(classes.begin(), more, {});
      first -= more;
    }

    std::size_t first = 0;
    std::vector<Class> classes;
  };

  double origin_;
  Side below_;
  Class at_origin_;
  Side above_;
};

detail::Statistic::Statistic(std::string name)
    : environment_(Environment::current()), name_(std::move(name)) {
  environment_.statistics.push_back(*this);
}

void detail::Statistic::refuse(double value) const {
  throw std::invalid_argument(
      fmt::format("{} cannot take a value of {}", name_.empty() ? "a statistic" : name_, value));
}

void Counter::report(Measures& measures) const {
  measures.push_back({name(), static_cast<double>(count_)});
}

Tally::Tally(std::string name) : Statistic(std::move(name)) {}

Tally::Tally(std::string name, std::vector<double> quantiles)
    : Statistic(std::move(name)), quantiles_(std::move(quantiles)) {
  std::ranges::for_each(*quantiles_, check_share);
}

Tally::~Tally() = default;

void Tally::fold() const {
  const double least = moments().min;
  if (!histogram_) histogram_ = std::make_unique<detail::Histogram>(least);
  for (const double value : values_) histogram_->add(value);
  folded_ = count();
  values_.clear();
  room_ = batch_size;
}

const detail::Moments& Tally::moments() const {
  detail::Moments all = moments_;  // A local one stays in registers.
  for (const double value : std::span(values_).subspan(all.count - folded_)) all.add(value);
  return moments_ = all;
}

double Tally::mean() const {
  const detail::Moments& all = moments();
  return all.count > 0 ? all.first + (all.sum / static_cast<double>(all.count)) : none;
}

double Tally::deviation() const {
  const detail::Moments& all = moments();
  const auto n = static_cast<double>(all.count);
  return n > 1 ? std::sqrt(std::max(0.0, all.squares - (all.sum * all.sum / n)) / (n - 1)) : none;
}

double Tally::min() const { return moments().min; }
double Tally::max() const { return moments().max; }

double Tally::quantile(double share) const {
  check_share(share);
  if (count() == 0) return none;
  if (histogram_) fold();
  const double place = share * static_cast<double>(count() - 1);
  const auto below = static_cast<std::int64_t>(place);
  const std::int64_t above = std::min(below + 1, count() - 1);
  const auto [low, high] = histogram_ ? std::pair(histogram_->at(below), histogram_->at(above))
                                      : at_ranks(values_, below, above);
  return low + ((high - low) * (place - static_cast<double>(below)));
}

void Tally::reset() {
  room_ = exact_count;
  moments_ = {};
  folded_ = 0;
  values_.clear();
  histogram_.reset();
}

void Tally::report(Measures& measures) const {
  measures.push_back({name(), mean()});
  measures.push_back({name() + ".count", static_cast<double>(count())});
  for (const double share : quantiles_.value_or(std::vector{0.5, 0.95})) {
    measures.push_back({fmt::format("{}.p{:.10g}", name(), 100 * share), quantile(share)});
  }
  measures.push_back({name() + ".max", max()});
}

TimeWeighted::TimeWeighted(std::string name, double value) : Statistic(std::move(name)) {
  reset();
  set(value);
}

void TimeWeighted::set(double value) {
  if (!std::isfinite(value)) refuse(value);
  const double now = environment().time();
  area_ += value_ * (now - changed_);
  if (value_ > max_ && now > changed_) max_ = value_;
  changed_ = now;
  value_ = value;
}

double TimeWeighted::mean() const {
  const double now = environment().time();
  return now > start_ ? (area_ + (value_ * (now - changed_))) / (now - start_) : value_;
}

double TimeWeighted::max() const { return std::max(max_, value_); }

void TimeWeighted::reset() {
  start_ = changed_ = environment().time();
  area_ = 0;
  max_ = -std::numeric_limits<double>::infinity();
}

void TimeWeighted::report(Measures& measures) const {
  measures.push_back({name(), mean()});
  measures.push_back({name() + ".max", max()});
}

}  // namespace orrery
