#pragma once

#include <string>
#include <string_view>

namespace orrery::graph {

inline constexpr std::string_view dot_message_style = "shape=box, style=filled, fillcolor=wheat";

/// `text` as a DOT string that Graphviz shows as it is, with a line for each of its lines.
inline std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '\n') {
      quoted += "\\n";
    } else if (letter == '&') {
      quoted += "&amp;";  // Graphviz reads HTML entities even in plain labels.
    } else {
      if (letter == '"' || letter == '\\') quoted += '\\';
      quoted += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return quoted + '"';
}

}  // namespace orrery::graph
