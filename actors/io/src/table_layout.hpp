#pragma once

#include <orrery/io/table.hpp>

namespace orrery::io {

/// Throws an `InputError` that starts with `name` if `text` holds no table, or an ambiguous one.
TableLayout find_layout(const std::string& name, std::string_view text, const TableFormat& format);

using Headings = std::vector<std::string>;

/// Cuts a line that may be a header, without a label such as `Columns:`. Between spaces, a unit in
/// brackets stays with its name.
Headings cut_headings(std::string_view text, char separator);

}  // namespace orrery::io
