#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::io {

/// What a reader expects of its table.
struct TableFormat {
  /// For each column of interest, the names that a header may give it, as `plain_name` has them.
  /// They are in the order that a table without a header is taken to have.
  std::vector<std::vector<std::string>> columns;
  /// How many numbers a row of data holds at least.
  std::size_t least_numbers = 2;
  /// The user's own names for the columns, in order, which replace any header.
  std::vector<std::string> headings;

  /// Which of `columns` a heading means.
  std::optional<std::size_t> column_named(std::string_view heading) const;
};

/// The runs of letters and digits, in lower case.
std::vector<std::string> words_of(std::string_view text);

/// A heading in lower case, without its unit and punctuation: `V_x (km/s)` gives `vx`.
std::string plain_name(std::string_view heading);

}  // namespace orrery::io
