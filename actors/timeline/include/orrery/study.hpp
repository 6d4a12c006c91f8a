#pragma once

#include <orrery/process/statistics.hpp>

#include <filesystem>
#include <iosfwd>
#include <string_view>

namespace orrery {

/// The settings of an experiment: every combination of some parameters' values. They are numbered
/// from 0, with the last parameter changing fastest.
class Sweep {
 public:
  /// Throws `std::invalid_argument` for a name that it has, no value, or one value twice.
  Sweep& vary(std::string name, std::vector<double> values);

  const std::vector<std::string>& names() const { return names_; }
  /// The number of settings, which is 1 if nothing varies.
  std::size_t size() const;
  /// A value for each name.
  std::vector<double> setting(std::size_t number) const;
  /// Such as "doctors = 3, gap = 4.5".
  std::string describe(std::size_t number) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<double>> values_;
};

/// A mean over replications, with Student's confidence interval.
struct Estimate {
  double low() const { return mean - half_width; }
  double high() const { return mean + half_width; }

  double mean = 0;
  double half_width = 0;   ///< NaN for fewer than two replications.
  std::int64_t count = 0;  ///< The replications in which it had a value.
};

/// As "12.34 ± 0.56".
std::ostream& operator<<(std::ostream& stream, const Estimate& estimate);

/// The results of an experiment. A measure or a setting that it lacks throws `std::out_of_range`.
class Study {
 public:
  Study(Sweep sweep, std::int64_t replications, double confidence);

  const Sweep& sweep() const { return sweep_; }
  std::vector<std::string> measures() const;
  /// By replication. One that has no value for it gives NaN.
  std::vector<double> values(std::string_view measure, std::size_t setting = 0) const;
  Estimate estimate(std::string_view measure, std::size_t setting = 0) const;
  /// The first setting's less the second's, replication by replication. Common random numbers
  /// narrow this interval.
  Estimate difference(std::string_view measure, std::size_t first, std::size_t second) const;
  /// Who waited for what, in each setting's first replication that came to a standstill.
  std::string stalls() const;

  /// A row for each setting and measure: the parameters, measure, mean, low, high, replications.
  void write_csv(const std::filesystem::path& file) const;
  /// A row for each value: the parameters, replication, measure, value.
  void write_replications(const std::filesystem::path& file) const;
  /// An SVG file of a measure and its intervals over the first parameter, with a curve for each
  /// setting of the others. If nothing varies, it is over the number of replications.
  void plot(const std::filesystem::path& file, std::string_view measure) const;

  void record(std::size_t setting, std::int64_t replication, const Measures& measures,
              std::string stall);

 private:
  struct Row {
    std::shared_ptr<const std::vector<std::string>> names;  ///< Shared, as most rows have the same.
    std::vector<double> values;
    std::string stall;
  };

  /// NaN wherever it is missing.
  std::vector<double> column(std::string_view measure, std::size_t setting) const;

  Sweep sweep_;
  std::size_t replications_;
  double confidence_;
  std::vector<Row> rows_;  ///< By setting, and then by replication.
  std::shared_ptr<const std::vector<std::string>> last_names_;
};

/// A table of every estimate, and the stalls.
std::ostream& operator<<(std::ostream& stream, const Study& study);

}  // namespace orrery
