#pragma once

// Shorthand for building a document with pugixml, in the libraries' own sources.

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <initializer_list>
#include <sstream>
#include <string>

namespace orrery::io::detail {

struct XmlAttribute {
  template <class Value>
    requires(fmt::is_formattable<Value>::value)
  XmlAttribute(const char* key, const Value& content)
      : name(key), value(fmt::format("{}", content)) {}

  const char* name;
  std::string value;
};

/// XML has no way to write most control characters.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

inline pugi::xml_node set_attributes(pugi::xml_node element,
                                     std::initializer_list<XmlAttribute> attributes) {
  for (const auto& [name, value] : attributes) {
    element.append_attribute(name) = printable(value).c_str();
  }
  return element;
}

inline pugi::xml_node add_element(pugi::xml_node parent, const char* name,
                                  std::initializer_list<XmlAttribute> attributes = {},
                                  const std::string& text = {}) {
  const pugi::xml_node element = set_attributes(parent.append_child(name), attributes);
  if (!text.empty()) element.text() = printable(text).c_str();
  return element;
}

inline std::string xml_of(const pugi::xml_node& node) {
  std::ostringstream text;
  node.print(text, "  ");
  return std::move(text).str();
}

}  // namespace orrery::io::detail
