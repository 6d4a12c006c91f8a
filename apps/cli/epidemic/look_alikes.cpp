#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include <orrery/io/input_error.hpp>

#include "cli/epidemic/formats.hpp"

namespace epidemic {
namespace {

struct Look {
  explicit Look(std::string_view written) : name(written) {
    constexpr std::string_view no_break_space = "\u00a0";
    std::string_view rest = name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
    while (!rest.empty()) {
      const auto lead = static_cast<unsigned char>(rest[0]);
      const std::string_view letter = rest.substr(0, lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1);
      rest.remove_prefix(letter.size());
      if (letter == " " || letter == no_break_space) {
        if (!folded.ends_with(' ')) add(" ", ' ');
      } else if (lead < 0x80) {
        const char lower = static_cast<char>(std::tolower(lead));
        add({&lower, 1}, lower);
      } else if (letter >= "\u0300" && letter <= "\u036f" && !outline.empty()) {
        has_loose_accents = true;
        folded += letter;
        outline.back() = '?';
      } else if (letter < "\u0250" || (letter >= "\u1e00" && letter <= "\u1eff")) {
        add(letter, '?');
      } else {
        folded += letter;
        outline += letter;
      }
    }
  }

  void add(std::string_view letter, char in_outline) {
    folded += letter;
    outline += in_outline;
  }

  std::string_view name;
  std::string folded;
  std::string outline;             ///< The same, with a ? for each Latin letter that has an accent.
  bool has_loose_accents = false;  ///< As macOS writes them, after their letters.
};

}  // namespace

void refuse_look_alikes(const std::string& file, const std::vector<std::string>& names) {
  std::vector<Look> looks(names.begin(), names.end());
  std::ranges::sort(looks, {},
                    [](const Look& look) { return std::tie(look.outline, look.folded); });
  const auto twin = std::ranges::adjacent_find(looks, [](const Look& a, const Look& b) {
    return a.outline == b.outline &&
           (a.folded == b.folded || a.has_loose_accents != b.has_loose_accents);
  });
  if (twin == looks.end()) return;
  throw orrery::io::InputError(fmt::format(
      "{}: '{}' and '{}' may be one person, since they differ only in case, spaces, a point or the "
      "encoding of an accent; spell them alike, or give --names to keep them apart",
      file, twin[0].name.substr(0, 60), twin[1].name.substr(0, 60)));
}

}  // namespace epidemic
