#pragma once

// Tables that hold the same bodies at several dates, as an ephemeris or a simulation's output does.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <orrery/io/table.hpp>

namespace nbody {

/// Whether the table's present row has what `where` asks for, as `COLUMN=VALUE`, if anything.
std::function<bool()> row_filter(const orrery::io::Table& table, const std::string& where);

class RepeatCheck {
 public:
  explicit RepeatCheck(const orrery::io::Table& table);

  /// Takes note of the table's present row.
  void see(double mass);
  /// Throws an `InputError` if the rows are of several dates.
  void refuse_repeats() const;

 private:
  struct Sightings {
    std::size_t count = 0;
    std::size_t first_line = 0;
  };

  const orrery::io::Table& table_;
  std::optional<std::size_t> date_;
  std::optional<std::size_t> name_;
  std::string_view first_date_;
  std::string_view other_date_;
  std::size_t other_line_ = 0;
  std::map<std::pair<std::string_view, double>, Sightings> seen_;
  std::string repeat_;
  std::size_t repeat_line_ = 0;
};

}  // namespace nbody
