#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "table_layout.hpp"

namespace orrery::io {
namespace {

struct Heading {
  std::string name;
  std::string unit;
};

std::optional<std::size_t> meaning_in(const TableFormat& format, const std::string& name) {
  for (std::size_t meaning = 0; meaning < format.names.size(); ++meaning) {
    if (std::ranges::count(format.names[meaning], name) != 0) return meaning;
  }
  return std::nullopt;
}

Heading parse_heading(std::string_view heading, const TableFormat& format) {
  // No heading is as long as this, and prose that is should cost no more than one.
  heading = heading.substr(0, 200);
  const std::size_t bracket = std::min(heading.find_first_of("([/"), heading.find("\uff08"));
  std::vector<std::string> words = words_of(heading.substr(0, bracket));
  // The column's number, as in `4:vx`.
  if (words.size() > 1 && words[0].find_first_not_of("0123456789") == std::string::npos) {
    words.erase(words.begin());
  }

  const auto name = [&] { return std::accumulate(words.begin(), words.end(), std::string()); };
  std::string unit(heading.substr(std::min(bracket, heading.size())));
  for (; words.size() > 1 && !meaning_in(format, name()); words.pop_back()) {
    if (words.back() != "in" && std::ranges::count(format.unit_words, words.back()) == 0) break;
    if (words.back() != "in") unit.insert(0, words.back() + ' ');
  }
  for (const std::string_view wide : {"\uff08", "\uff09"}) {
    if (const std::size_t at = unit.find(wide); at != std::string::npos)
      unit.erase(at, wide.size());
  }
  unit.erase(0, unit.find_first_not_of("([/ "));
  unit.erase(unit.find_last_not_of(")] ") + 1);
  return {name(), unit};
}

}  // namespace

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  for (const unsigned char letter : text) {
    const bool belongs = std::isalnum(letter) != 0 || letter >= 0x80;
    if (belongs && !in_word) words.emplace_back();
    if (belongs) words.back() += static_cast<char>(std::tolower(letter));
    in_word = belongs;
  }
  return words;
}

std::string plain_name(std::string_view heading) { return parse_heading(heading, {}).name; }

Headings cut_headings(std::string_view text, char separator) {
  constexpr std::array labels{"columns", "cols", "fields", "format", "header"};
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos &&
      std::ranges::count(labels, plain_name(text.substr(0, colon))) != 0) {
    text.remove_prefix(colon + 1);
  }
  RowSplitter splitter(text, separator);
  splitter.next();
  Headings headings;
  bool in_unit = false;
  for (const std::string_view field : splitter.fields()) {
    const bool opens = field.starts_with('(') || field.starts_with('[');
    const bool follows_name = !headings.empty() && headings.back().find_first_of("([") != 0;
    if (separator == ' ' && (in_unit || (opens && follows_name))) {
      headings.back() += fmt::format(" {}", field);
    } else {
      headings.emplace_back(field);
    }
    const std::size_t bracket = field.find_last_of("([)]");
    if (bracket != std::string_view::npos) in_unit = field[bracket] == '(' || field[bracket] == '[';
  }
  while (!headings.empty() && headings.back().empty()) headings.pop_back();
  return headings;
}

std::optional<std::size_t> TableFormat::meaning_of(std::string_view heading) const {
  return meaning_in(*this, parse_heading(heading, *this).name);
}

std::string TableFormat::unit_in(std::string_view heading) const {
  return parse_heading(heading, *this).unit;
}

}  // namespace orrery::io
