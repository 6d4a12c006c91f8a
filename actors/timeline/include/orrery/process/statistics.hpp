#pragma once

// What a model measures. Each is a member of a `Model`, which starts it afresh after a warm-up and
// reports it under its name. One whose name is empty is not reported.

#include <orrery/detail/process/wait.hpp>

#include <cmath>
#include <string>
#include <vector>

namespace orrery {

struct Measure {
  std::string name;
  double value = 0;
};
using Measures = std::vector<Measure>;

namespace detail {

class Statistic : public ListHook {
 public:
  Statistic(const Statistic&) = delete;
  Statistic& operator=(const Statistic&) = delete;

  const std::string& name() const { return name_; }
  virtual void reset() = 0;
  /// At the first event of an element.
  virtual void start_clock() {}
  virtual void report(Measures& measures) const = 0;

 protected:
  /// Joins the model that is being made or is running.
  explicit Statistic(std::string name);
  ~Statistic() = default;

  Environment& environment() const { return environment_; }
  [[noreturn]] void refuse(double value) const;

 private:
  Environment& environment_;
  std::string name_;
};

class Histogram;

struct Moments {
  void add(double value);

  std::int64_t count = 0;
  double first = 0;  ///< The sums are of the distances from it, so that they do not cancel.
  double sum = 0;
  double squares = 0;
  double min = NAN;
  double max = NAN;
};

}  // namespace detail

/// How often something has happened.
class Counter final : public detail::Statistic {
 public:
  explicit Counter(std::string name) : Statistic(std::move(name)) {}

  void add(std::int64_t amount = 1) { count_ += amount; }
  std::int64_t count() const { return count_; }

  void reset() override { count_ = 0; }
  void report(Measures& measures) const override;

 private:
  std::int64_t count_ = 0;
};

/// Observations that each count once, such as the lengths of stays. Its memory is bounded. What
/// there are too few observations for is NaN.
class Tally final : public detail::Statistic {
 public:
  /// So many observations are kept one by one.
  static constexpr std::size_t exact_count = 4096;

  /// It reports its mean, count, median, 95th percentile and maximum.
  explicit Tally(std::string name);
  /// With these quantiles, from 0 to 1, in place of those two.
  Tally(std::string name, std::vector<double> quantiles);
  ~Tally();

  /// Throws `std::invalid_argument` unless it is finite.
  void add(double value) {
    if (!std::isfinite(value)) refuse(value);
    values_.push_back(value);
    if (values_.size() > room_) fold();
  }

  std::int64_t count() const { return folded_ + std::ssize(values_); }
  double mean() const;
  /// Of the sample, with n − 1.
  double deviation() const;
  double min() const;
  double max() const;
  /// Interpolated, as NumPy's is. Beyond `exact_count` observations, it is within 0.4% of its
  /// distance from the least of the first ones.
  double quantile(double share) const;

  void reset() override;
  void report(Measures& measures) const override;

 private:
  /// Moves `values_` into the histogram. In batches, its misses of the cache overlap.
  void fold() const;
  const detail::Moments& moments() const;

  std::optional<std::vector<double>> quantiles_;
  mutable std::vector<double> values_;
  mutable detail::Moments moments_;  ///< Of the folded values, and the first of the others.
  mutable std::int64_t folded_ = 0;
  mutable std::size_t room_ = exact_count;
  mutable std::unique_ptr<detail::Histogram> histogram_;  ///< Null until there are many.
};

/// A quantity that counts for as long as it lasts, such as the length of a queue.
class TimeWeighted final : public detail::Statistic {
 public:
  /// It reports its mean and its maximum.
  explicit TimeWeighted(std::string name, double value = 0);

  /// Throws `std::invalid_argument` unless it is finite.
  void set(double value);
  void add(double change) { set(value_ + change); }

  double value() const { return value_; }
  /// Up to now. Before any time has passed, it is the value.
  double mean() const;
  /// Of the present value and those that have lasted for some time.
  double max() const;

  void reset() override;
  void start_clock() override { reset(); }
  void report(Measures& measures) const override;

 private:
  double value_ = 0;
  double start_ = 0;
  double changed_ = 0;
  double area_ = 0;
  double max_ = 0;
};

}  // namespace orrery
