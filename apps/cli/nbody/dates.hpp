#pragma once

// Tables that hold the same bodies at several dates, as an ephemeris or a simulation's output does.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/table.hpp>

#include "cli/nbody/columns.hpp"

namespace nbody {

/// Whether the table's present row has what `where` asks for, as `COLUMN=VALUE`, if anything.
std::function<bool()> row_filter(const orrery::io::Table& table, const std::string& where);

class RepeatCheck {
 public:
  RepeatCheck(const orrery::io::Table& table, const Places& places, const Reading& reading);

  /// Takes note of the table's present row.
  void see(double mass);
  /// Throws an `InputError` if the rows are of several dates.
  void refuse_repeats() const;

 private:
  /// A column that is no part of a body, and so may hold a date or a name.
  struct Label {
    std::size_t column = 0;
    std::string name;
    std::vector<std::string_view> values;
  };

  bool holds_dates(const Label& label) const;
  const Label* names() const;
  void refuse_dates(const Label& dates) const;
  void refuse_blocks() const;

  const orrery::io::Table& table_;
  bool is_filtered_;
  std::vector<Label> labels_;
  std::vector<double> masses_;
  std::vector<std::size_t> lines_;
};

}  // namespace nbody
