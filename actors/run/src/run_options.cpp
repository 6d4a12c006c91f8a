#include <orrery/run_loop.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <string_view>

namespace orrery {
namespace {

/// The last value of `--flag VALUE` or `--flag=VALUE`.
std::optional<std::string> value_of(const std::string& flag, std::span<const std::string> words) {
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (word->starts_with(flag + '=')) {
      value = word->substr(flag.size() + 1);
    } else if (*word == flag) {
      ++word;
      if (word == words.end() || word->starts_with("--")) throw Exit(2, flag + " needs a value");
      value = *word;
    }
  }
  return value;
}

/// Other options are the program's own, so a slip in one of ours would lose a run unnoticed. That
/// is a word which differs from `flag` in one stretch, of so many letters at most.
void refuse_slips(std::string_view flag, std::size_t letters, std::span<const std::string> words) {
  for (const std::string_view word : std::span(words.begin(), std::ranges::find(words, "--"))) {
    const std::string_view name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || name.starts_with(flag)) continue;
    const auto head = std::ranges::mismatch(name, flag).in1 - name.begin();
    const auto backwards = name | std::views::reverse;
    const auto tail =
        std::ranges::mismatch(backwards, flag | std::views::reverse).in1 - backwards.begin();
    if (head + tail + letters < std::max(name.size(), flag.size())) continue;
    throw Exit(2, fmt::format("there is no option {}; did you mean {}?", name, flag));
  }
}

}  // namespace

RunOptions RunOptions::parse(std::span<const std::string> words) {
  refuse_slips("--checkpoint", 2, words);
  refuse_slips("--resume", 1, words);
  RunOptions options{.checkpoint = value_of("--checkpoint", words),
                     .resume = value_of("--resume", words)};
  if (const std::optional<std::string> every = value_of("--every", words)) {
    const char* const end = every->data() + every->size();
    const auto [stop, error] = std::from_chars(every->data(), end, options.every.emplace());
    if (error != std::errc() || stop != end) {
      throw Exit(2, fmt::format("--every {}: expected a whole number", *every));
    }
  }
  return options;
}

}  // namespace orrery
