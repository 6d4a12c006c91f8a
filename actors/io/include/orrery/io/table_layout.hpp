#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/table_format.hpp>
#include <orrery/io/table_syntax.hpp>

namespace orrery::io {

/// How a table is laid out, judged by its first rows.
struct TableLayout {
  /// The widest kind of thing that a column was seen to hold.
  enum class Content { nothing, text, whole_numbers, numbers };
  struct Column {
    std::string heading;
    Content content = Content::nothing;
  };

  char separator = ' ';
  std::vector<Column> columns;
  std::size_t header_line = 0;  ///< 0 if nothing names the columns.
  std::size_t first_line = 0;   ///< Of the data.
  std::size_t numeric_reach = 0;
};

/// Throws an `InputError` that starts with `name` if `text` holds no table, or an ambiguous one.
TableLayout find_layout(const std::string& name, std::string_view text, const TableFormat& format);

/// How many fields there are up to the last number.
std::size_t numeric_reach(const Fields& fields);

}  // namespace orrery::io
