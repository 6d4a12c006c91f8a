#include <orrery/run_loop.hpp>

#include <fmt/format.h>

#include <charconv>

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

}  // namespace

RunOptions RunOptions::parse(std::span<const std::string> words) {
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
