#include <orrery/io/table_format.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace orrery::io {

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

std::string plain_name(std::string_view heading) {
  heading = heading.substr(0, std::min(heading.find_first_of("([/"), heading.find("\uff08")));
  std::vector<std::string> words = words_of(heading);
  // The column's number, as in `4:vx`.
  if (words.size() > 1 && words[0].find_first_not_of("0123456789") == std::string::npos) {
    words.erase(words.begin());
  }

  // Units that are written without brackets, as in `vx_km_s`.
  constexpr std::array units{"au",  "pc",  "kpc", "mpc",  "km",  "m",     "cm",
                             "kms", "kg",  "g",   "msun", "sun", "solar", "s",
                             "d",   "day", "yr",  "myr",  "gyr", "per",   "in"};
  while (words.size() > 1 && std::ranges::count(units, words.back()) != 0) words.pop_back();
  return std::accumulate(words.begin(), words.end(), std::string());
}

std::optional<std::size_t> TableFormat::column_named(std::string_view heading) const {
  const std::string name = plain_name(heading);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (std::ranges::count(columns[column], name) != 0) return column;
  }
  return std::nullopt;
}

}  // namespace orrery::io
