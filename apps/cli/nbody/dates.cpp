#include "cli/nbody/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <orrery/io/words.hpp>

namespace nbody {
namespace {

using orrery::io::Column;
using orrery::io::InputError;
using orrery::io::Table;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

/// Whether the values are their first `period`, two or more, over and over.
template <std::equality_comparable Value>
bool repeat_after(std::size_t period, const std::vector<Value>& values) {
  return period > 1 && period < values.size() && values.size() % period == 0 &&
         std::equal(values.begin() + static_cast<std::ptrdiff_t>(period), values.end(),
                    values.begin());
}

/// The row in which the first value comes again, or else the number of rows.
std::size_t return_of_first(const std::vector<std::string_view>& values) {
  return std::find(values.begin() + 1, values.end(), values[0]) - values.begin();
}

bool is_same_value(std::string_view one, std::string_view other) {
  if (one == other) return true;
  const std::optional<double> number = orrery::io::parse_number(one);
  return number && number == orrery::io::parse_number(other);
}

}  // namespace

std::function<bool()> row_filter(const Table& table, const std::string& where) {
  if (where.empty()) return [] { return true; };
  const std::size_t equals = where.find('=');
  if (equals == std::string::npos) {
    throw InputError(
        fmt::format("--where {}: expected COLUMN=VALUE, such as date=2451544.5", where));
  }
  return [&table, column = table.column(where.substr(0, equals)),
          value = where.substr(equals + 1)] { return is_same_value(table.field(column), value); };
}

RepeatCheck::RepeatCheck(const Table& table, const Places& places, const Reading& reading)
    : table_(table), is_filtered_(!reading.where.empty()) {
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const std::string name = orrery::io::plain_name(table.columns()[i].heading);
    const bool is_skipped = name.empty() && !reading.columns.empty();
    if (is_skipped || std::ranges::count(places.of, std::optional(i)) != 0) continue;
    labels_.push_back({.column = i, .name = name});
  }
}

void RepeatCheck::see(double mass) {
  masses_.push_back(mass);
  lines_.push_back(table_.line());
  for (Label& label : labels_) label.values.push_back(table_.field(label.column));
}

void RepeatCheck::refuse_repeats() const {
  for (const Label& label : labels_) {
    if (holds_dates(label)) refuse_dates(label);
  }
  if (const Label* const label = names()) {
    const std::size_t period = return_of_first(label->values);
    if (repeat_after(period, label->values) && repeat_after(period, masses_)) {
      table_.fail(
          lines_[period],
          fmt::format("'{}' is also on line {}, and all names and masses repeat in order, so "
                      "these may be the same bodies at several dates; keep one date's rows. If "
                      "all are different bodies, skip the names with --columns",
                      label->values[0].substr(0, 60), lines_[0]));
    }
  }
  if (!is_filtered_) refuse_blocks();
}

/// Either the heading leaves no doubt, or each value goes with the same sequence of masses.
bool RepeatCheck::holds_dates(const Label& label) const {
  const auto is_first = [&](std::string_view value) {
    return is_same_value(label.values[0], value);
  };
  if (std::ranges::all_of(label.values, is_first)) return false;
  const std::string& heading = table_.columns()[label.column].heading;
  if (heading == "t" ||
      is_among(label.name, {"date", "epoch", "jd", "jdtdb", "mjd", "datetime", "datetimejd", "time",
                            "timestep", "step", "frame", "snapshot"})) {
    return true;
  }
  if (return_of_first(label.values) == masses_.size()) return false;
  // Where all masses are alike, any two halves would pass.
  const bool are_alike = std::ranges::min(masses_) == std::ranges::max(masses_);
  const std::vector<std::string> words = orrery::io::words_of(heading);
  if (are_alike && (words.empty() || !is_among(words[0], {"t", "time", "year", "day"})))
    return false;

  std::map<std::string_view, std::vector<double>> sequences;
  for (std::size_t i = 0; i < masses_.size(); ++i) sequences[label.values[i]].push_back(masses_[i]);
  return std::ranges::all_of(
      sequences, [&](const auto& entry) { return entry.second == sequences.begin()->second; });
}

const RepeatCheck::Label* RepeatCheck::names() const {
  const auto found = std::ranges::find_if(labels_, [&](const Label& label) {
    if (label.name.empty())
      return table_.columns()[label.column].content == Column::Content::text && label.column == 0;
    return is_among(label.name,
                    {"name", "body", "targetname", "object", "planet", "id", "particle"});
  });
  return found == labels_.end() ? nullptr : &*found;
}

void RepeatCheck::refuse_dates(const Label& dates) const {
  const std::string_view first = dates.values[0];
  const auto other = std::ranges::find_if_not(
      dates.values, [&](std::string_view value) { return is_same_value(first, value); });
  std::size_t row = other - dates.values.begin();
  std::string repeat;
  if (const Label* const label = names();
      label != nullptr && label != &dates && return_of_first(label->values) < lines_.size()) {
    row = return_of_first(label->values);
    repeat =
        fmt::format("'{}' is also on line {}, and ", label->values[0].substr(0, 60), lines_[0]);
  }
  const bool is_named = !dates.name.empty();
  const std::string pick =
      orrery::io::shell_word(fmt::format("{}={}", is_named ? dates.name : "date", first));
  table_.fail(
      lines_[row],
      fmt::format(
          "{}the table holds several dates, it seems, such as {} and {} in column {}; {}pick "
          "one with --where {}, or skip that column with --columns",
          repeat, first, *other, dates.column + 1,
          is_named ? "" : "name it date with --columns and ", pick));
}

/// Snapshots may stand one below the other, with comments or blank lines between them.
void RepeatCheck::refuse_blocks() const {
  const auto starts_block = [&](std::size_t row) { return lines_[row] > lines_[row - 1] + 1; };
  std::size_t period = 1;
  while (period < lines_.size() && !starts_block(period)) ++period;
  if (!repeat_after(period, masses_)) return;
  for (std::size_t row = period; row < lines_.size(); ++row) {
    if (starts_block(row) != (row % period == 0)) return;
  }
  table_.fail(
      lines_[period],
      fmt::format("the masses from line {} on come again here, so these may be the same bodies "
                  "at several dates; keep one block of rows, or if all are different bodies, "
                  "remove the lines between the blocks",
                  lines_[0]));
}

}  // namespace nbody
