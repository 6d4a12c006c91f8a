#include <orrery/io/words.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace orrery::io {

std::optional<std::int64_t> byte_count(std::string_view word) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array units{Unit{"", 1},         Unit{"B", 1},        Unit{"kB", 1e3},
                                    Unit{"KB", 1e3},     Unit{"MB", 1e6},     Unit{"GB", 1e9},
                                    Unit{"TB", 1e12},    Unit{"KiB", 0x1p10}, Unit{"MiB", 0x1p20},
                                    Unit{"GiB", 0x1p30}, Unit{"TiB", 0x1p40}};
  if (word.starts_with('+')) word.remove_prefix(1);
  double number = NAN;
  std::string_view suffix(std::from_chars(word.begin(), word.end(), number).ptr, word.end());
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  const auto* const unit = std::ranges::find(units, suffix, &Unit::first);
  if (unit == units.end() || (unit->second == 1 && number != std::floor(number))) return {};
  const double bytes = std::round(number * unit->second);
  if (number >= 0 && bytes < 0x1p63) return static_cast<std::int64_t>(bytes);
  return {};
}

std::string shell_word(std::string_view word) {
  const auto is_harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-,:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_harmless)) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + '\'';
}

}  // namespace orrery::io
