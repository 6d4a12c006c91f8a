#include <orrery/study.hpp>

#include <orrery/io/line_plot.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/table_syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <set>
#include <span>

namespace orrery {

namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_settings = 100'000'000;

/// In plain doubles. With long ones, Boost's initialisers abort a program that runs under Valgrind.
using StudentsT = boost::math::students_t_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

Estimate estimate_of(std::span<const double> values, double confidence) {
  std::vector<double> known(values.begin(), values.end());
  std::erase_if(known, [](double value) { return std::isnan(value); });
  Estimate estimate{no_value, no_value, std::ssize(known)};
  if (known.empty()) return estimate;
  const auto n = static_cast<double>(known.size());
  double sum = 0;
  for (const double value : known) sum += value == known.front() ? 0 : value - known.front();
  estimate.mean = known.front() + (sum / n);
  if (known.size() == 1) return estimate;
  double squares = 0;
  for (const double value : known) squares += (value - estimate.mean) * (value - estimate.mean);
  const double t = quantile(StudentsT(n - 1), (1 + confidence) / 2);
  estimate.half_width = t * std::sqrt(squares / (n - 1) / n);
  return estimate;
}

/// Empty for NaN, which is how tables say that a value is missing.
std::string field_of(double value) { return std::isnan(value) ? "" : fmt::to_string(value); }

std::string headings_of(const Sweep& sweep) {
  std::string text;
  for (const std::string& name : sweep.names()) text.append(io::csv_field(name)).push_back(',');
  return text;
}

std::string fields_of(const Sweep& sweep, std::size_t setting) {
  std::string text;
  for (const double value : sweep.setting(setting)) text.append(field_of(value)).push_back(',');
  return text;
}

/// Adds a point to a curve, with an upright bar for its interval.
void add_point(io::LinePlot::Curve& curve, double x, const Estimate& estimate) {
  curve.points.push_back({x, estimate.mean});
  if (!std::isfinite(estimate.half_width)) return;
  for (const double y : {estimate.low(), estimate.high(), estimate.mean}) {
    curve.points.push_back({x, y});
  }
}

}  // namespace

Sweep& Sweep::vary(std::string name, std::vector<double> values) {
  const auto refuse = [&](const char* cause) {
    throw std::invalid_argument(fmt::format("a sweep cannot vary {}: {}", name, cause));
  };
  if (std::ranges::count(names_, name) > 0) refuse("it does so already");
  if (values.empty()) refuse("it is given no value");
  if (std::ranges::any_of(values, [](double x) { return std::isnan(x); })) refuse("a value is NaN");
  if (std::set(values.begin(), values.end()).size() < values.size()) refuse("a value comes twice");
  if (values.size() > most_settings / size()) refuse("that makes over 100 million settings");
  names_.push_back(std::move(name));
  values_.push_back(std::move(values));
  return *this;
}

std::size_t Sweep::size() const {
  std::size_t settings = 1;
  for (const std::vector<double>& values : values_) settings *= values.size();
  return settings;
}

std::vector<double> Sweep::setting(std::size_t number) const {
  if (number >= size()) {
    throw std::out_of_range(
        fmt::format("there is no setting {}: they are 0 to {}", number, size() - 1));
  }
  std::vector<double> setting(values_.size());
  for (std::size_t i = values_.size(); i-- > 0; number /= values_[i].size()) {
    setting[i] = values_[i][number % values_[i].size()];
  }
  return setting;
}

std::string Sweep::describe(std::size_t number) const {
  const std::vector<double> values = setting(number);
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("{}{} = {}", i > 0 ? ", " : "", names_[i], values[i]);
  }
  return text;
}

// To the second digit of the half-width, as further ones mean nothing.
std::ostream& operator<<(std::ostream& stream, const Estimate& estimate) {
  if (estimate.count == 0) return stream << "none";
  constexpr double rounding = 1e-13;  // As in the mean over time of what never changes for long.
  if (!std::isnormal(estimate.half_width) ||
      estimate.half_width < rounding * std::abs(estimate.mean)) {
    return stream << fmt::format("{:.6g}", estimate.mean);
  }
  const int decimals =
      std::max(0, 1 - static_cast<int>(std::floor(std::log10(estimate.half_width))));
  return stream << fmt::format("{0:.{2}f} ± {1:.{2}f}", estimate.mean, estimate.half_width,
                               decimals);
}

Study::Study(Sweep sweep, std::int64_t replications, double confidence)
    : sweep_(std::move(sweep)),
      replications_(replications),
      confidence_(confidence),
      rows_(sweep_.size() * replications_) {
  if (confidence > 0 && confidence < 1) return;
  throw std::invalid_argument(
      fmt::format("a confidence lies between 0 and 1, as 0.95 does, and not at {}", confidence));
}

void Study::record(std::size_t setting, std::int64_t replication, const Measures& measures,
                   std::string stall) {
  if (!last_names_ || !std::ranges::equal(*last_names_, measures, {}, {}, &Measure::name)) {
    std::vector<std::string> names(measures.size());
    std::ranges::transform(measures, names.begin(), &Measure::name);
    last_names_ = std::make_shared<std::vector<std::string>>(std::move(names));
  }
  Row& row = rows_.at((setting * replications_) + replication);
  row = {last_names_, std::vector<double>(measures.size()), std::move(stall)};
  std::ranges::transform(measures, row.values.begin(), &Measure::value);
}

std::vector<std::string> Study::measures() const {
  std::vector<std::string> all;
  std::set<std::string_view> known;
  const std::vector<std::string>* last = nullptr;
  for (const Row& row : rows_) {
    if (!row.names || std::exchange(last, row.names.get()) == row.names.get()) continue;
    for (const std::string& name : *row.names) {
      if (known.insert(name).second) all.push_back(name);
    }
  }
  return all;
}

std::vector<double> Study::column(std::string_view measure, std::size_t setting) const {
  std::vector<double> values(replications_, no_value);
  const std::vector<std::string>* last = nullptr;
  std::size_t place = 0;
  for (std::size_t replication = 0; replication < replications_; ++replication) {
    const Row& row = rows_[(setting * replications_) + replication];
    if (!row.names) continue;
    if (std::exchange(last, row.names.get()) != row.names.get()) {
      place = std::ranges::find(*row.names, measure) - row.names->begin();
    }
    if (place < row.values.size()) values[replication] = row.values[place];
  }
  return values;
}

std::vector<double> Study::values(std::string_view measure, std::size_t setting) const {
  sweep_.setting(setting);
  std::vector<double> values = column(measure, setting);
  if (std::ranges::any_of(values, [](double value) { return !std::isnan(value); })) return values;
  const std::vector<std::string> all = measures();
  if (std::ranges::count(all, measure) > 0) return values;
  throw std::out_of_range(
      fmt::format("there is no measure {}: they are {}", measure, fmt::join(all, ", ")));
}

Estimate Study::estimate(std::string_view measure, std::size_t setting) const {
  return estimate_of(values(measure, setting), confidence_);
}

Estimate Study::difference(std::string_view measure, std::size_t first, std::size_t second) const {
  std::vector<double> differences = values(measure, first);
  std::ranges::transform(differences, values(measure, second), differences.begin(), std::minus());
  return estimate_of(differences, confidence_);
}

std::string Study::stalls() const {
  std::string text;
  const auto has_stalled = [](const Row& row) { return !row.stall.empty(); };
  for (std::size_t setting = 0; setting < sweep_.size(); ++setting) {
    const auto rows = std::span(rows_).subspan(setting * replications_, replications_);
    const auto first = std::ranges::find_if(rows, has_stalled);
    if (first == rows.end()) continue;
    text += fmt::format(
        "In {} of {} replications{}{}, nothing more could happen while processes still waited. In "
        "replication {}:\n{}",
        std::ranges::count_if(rows, has_stalled), replications_,
        sweep_.names().empty() ? "" : " of ", sweep_.describe(setting), first - rows.begin(),
        first->stall);
  }
  return text;
}

void Study::write_csv(const std::filesystem::path& file) const {
  io::OutputFile out(file);
  out.write(headings_of(sweep_) + "measure,mean,low,high,replications\n");
  const std::vector<std::string> all = measures();
  for (std::size_t setting = 0; setting < sweep_.size(); ++setting) {
    for (const std::string& measure : all) {
      const Estimate one = estimate_of(column(measure, setting), confidence_);
      out.write(fmt::format("{}{},{},{},{},{}\n", fields_of(sweep_, setting),
                            io::csv_field(measure), field_of(one.mean), field_of(one.low()),
                            field_of(one.high()), one.count));
    }
  }
  out.commit();
}

void Study::write_replications(const std::filesystem::path& file) const {
  io::OutputFile out(file);
  out.write(headings_of(sweep_) + "replication,measure,value\n");
  for (std::size_t number = 0; number < rows_.size(); ++number) {
    const Row& row = rows_[number];
    const std::string setting = fields_of(sweep_, number / replications_);
    for (std::size_t i = 0; i < row.values.size(); ++i) {
      out.write(fmt::format("{}{},{},{}\n", setting, number % replications_,
                            io::csv_field((*row.names)[i]), field_of(row.values[i])));
    }
  }
  out.commit();
}

void Study::plot(const std::filesystem::path& file, std::string_view measure) const {
  const std::vector<std::string>& names = sweep_.names();
  io::LinePlot plot{.title = fmt::format("Means, with {:g}% intervals", 100 * confidence_),
                    .x = {names.empty() ? "replications" : names.front()},
                    .y = {std::string(measure)}};
  if (names.empty()) {
    constexpr std::size_t most_points = 40;
    const std::vector<double> all = values(measure);
    const std::size_t points = std::min(most_points, all.size());
    plot.curves.push_back({std::string(measure)});
    for (std::size_t point = 1; point <= points; ++point) {
      const std::size_t count = point * all.size() / points;
      add_point(plot.curves.front(), static_cast<double>(count),
                estimate_of(std::span(all).first(count), confidence_));
    }
    return io::write_file(file, to_svg(plot));
  }
  std::multimap<double, std::size_t> along_x;
  for (std::size_t i = 0; i < sweep_.size(); ++i) along_x.emplace(sweep_.setting(i).front(), i);
  plot.curves.resize(along_x.count(along_x.begin()->first));
  for (const auto& [x, setting] : along_x) {
    io::LinePlot::Curve& curve = plot.curves[setting % plot.curves.size()];
    const std::string description = sweep_.describe(setting);
    curve.name = names.size() == 1
                     ? std::string(measure)
                     : description.substr(description.find(", ", names[0].size()) + 2);
    add_point(curve, x, estimate(measure, setting));
  }
  io::write_file(file, to_svg(plot));
}

std::ostream& operator<<(std::ostream& stream, const Study& study) {
  const std::vector<std::string> measures = study.measures();
  std::size_t width = 0;
  for (const std::string& measure : measures) width = std::max(width, measure.size());
  const bool varies = !study.sweep().names().empty();
  for (std::size_t setting = 0; setting < study.sweep().size(); ++setting) {
    if (varies) stream << study.sweep().describe(setting) << '\n';
    for (const std::string& measure : measures) {
      stream << fmt::format("{}{:<{}}  ", varies ? "  " : "", measure, width)
             << study.estimate(measure, setting) << '\n';
    }
  }
  return stream << study.stalls();
}

}  // namespace orrery
