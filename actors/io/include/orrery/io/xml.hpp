#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace orrery::io {

/// `text` as it must be written in an XML element or attribute.
inline std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("&<>'\"").find(letter) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{letter});
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

}  // namespace orrery::io
