#include "cli/nbody/dates.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <orrery/io/words.hpp>

namespace nbody {
namespace {

using orrery::io::Column;
using orrery::io::InputError;
using orrery::io::Table;

std::optional<std::size_t> first_named(const Table& table,
                                       std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto column = std::ranges::find(table.columns(), name, [](const Column& any) {
      return orrery::io::plain_name(any.heading);
    });
    if (column != table.columns().end()) return column - table.columns().begin();
  }
  return std::nullopt;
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

RepeatCheck::RepeatCheck(const Table& table)
    : table_(table),
      date_(first_named(table, {"date", "epoch", "jd", "jdtdb", "mjd", "datetime", "datetimejd",
                                "time", "t", "timestep", "step", "frame", "snapshot"})),
      name_(first_named(table,
                        {"name", "body", "targetname", "object", "planet", "id", "particle"})) {
  const Column& first = table.columns()[0];
  if (first.content == Column::Content::text && first.heading.empty()) name_ = name_.value_or(0);
}

void RepeatCheck::see(double mass) {
  if (date_ && first_date_.empty()) first_date_ = table_.field(*date_);
  if (date_ && other_line_ == 0 && !is_same_value(first_date_, table_.field(*date_))) {
    other_line_ = table_.line();
    other_date_ = table_.field(*date_);
  }
  if (!name_ || table_.field(*name_).empty()) return;
  Sightings& seen = seen_[{table_.field(*name_), mass}];
  if (seen.count++ == 0) seen.first_line = table_.line();
  if (seen.count == 2 && repeat_.empty()) {
    repeat_line_ = table_.line();
    repeat_ =
        fmt::format("'{}' is also on line {}", table_.field(*name_).substr(0, 60), seen.first_line);
  }
}

void RepeatCheck::refuse_repeats() const {
  if (other_line_ != 0) {
    const std::string heading = orrery::io::plain_name(table_.columns()[*date_].heading);
    const std::string pick = orrery::io::shell_word(fmt::format("{}={}", heading, first_date_));
    table_.fail(
        repeat_.empty() ? other_line_ : repeat_line_,
        fmt::format("{}the table holds several dates, such as {} and {}; pick one with "
                    "--where {}, or skip that column with --columns",
                    repeat_.empty() ? "" : repeat_ + ", and ", first_date_, other_date_, pick));
  }
  // Kinds of body repeat too, but hardly each as often as the others, and with one mass.
  const auto is_as_often = [&](const auto& entry) {
    return entry.second.count == seen_.begin()->second.count;
  };
  if (date_ || repeat_.empty() || !std::ranges::all_of(seen_, is_as_often)) return;
  if (seen_.begin()->first.first == seen_.rbegin()->first.first) return;  // All have one name.
  table_.fail(repeat_line_,
              fmt::format("{}, and every name repeats, so these may be the same bodies at several "
                          "dates; keep one date's rows, or pick them with --where COLUMN=VALUE. If "
                          "all are different bodies, skip the names with --columns",
                          repeat_));
}

}  // namespace nbody
