#pragma once

#include <string>
#include <string_view>

namespace orrery::io {

/// `text` as one field of a CSV file, in quotes if it needs them.
inline std::string csv_field(std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(text);
  std::string field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

}  // namespace orrery::io
