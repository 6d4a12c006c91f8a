#include "cli/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <system_error>

#include <orrery/io/output_file.hpp>
#include <orrery/io/words.hpp>

namespace cli {
namespace {

using orrery::io::InputError;

template <class T>
Reader<T> in_range(T least, T most, std::string expected) {
  return [least, most, expected = std::move(expected)](const std::string& word) {
    T value{};
    const char* const end = word.data() + word.size();
    const auto [stop, error] =
        std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value);
    const bool good = error == std::errc() && stop == end && value >= least && value <= most;
    if (!good) throw InputError("expected " + expected);
    return value;
  };
}

/// Makes 2.5e3 into 2500. Any other word stays as it is.
std::string spelt_out(const std::string& word) {
  double value = 0;
  const char* const end = word.data() + word.size();
  const bool whole = word.find_first_of("eE") != std::string::npos &&
                     std::from_chars(word.data(), end, value).ptr == end && value >= 1 &&
                     value < 0x1p53 && value == std::floor(value);
  return whole ? fmt::format("{:.0f}", value) : word;
}

template <std::integral T>
Reader<T> whole_number(T least, T most) {
  const Reader<T> digits =
      in_range(least, most,
               most == INT64_MAX ? fmt::format("a whole number, {} or more", least)
                                 : fmt::format("a whole number from {} to {}", least, most));
  return [digits](const std::string& word) { return digits(spelt_out(word)); };
}

constexpr double largest = std::numeric_limits<double>::max();

}  // namespace

Reader<std::string> text() {
  return [](const std::string& word) { return word; };
}

Reader<double> number() { return in_range(-largest, largest, "a number"); }

Reader<double> positive() {
  return in_range(std::numeric_limits<double>::min(), largest, "a number above 0");
}

Reader<double> between(double least, double most) {
  return in_range(least, std::min(most, largest),
                  most >= largest ? fmt::format("a number, {} or more", least)
                                  : fmt::format("a number from {} to {}", least, most));
}

Reader<std::int64_t> integer(std::int64_t least, std::int64_t most) {
  return whole_number(least, most);
}

Reader<int> small_integer(int least, int most) {
  return [read = integer(least, most)](auto& word) { return static_cast<int>(read(word)); };
}

Reader<std::uint64_t> unsigned_integer() { return whole_number<std::uint64_t>(0, UINT64_MAX); }

Reader<std::int64_t> bytes(std::int64_t least, std::int64_t most) {
  return [least, most](const std::string& word) {
    const std::optional<std::int64_t> count = orrery::io::byte_count(word);
    if (!count) throw InputError("expected a size such as 4096, 64kB or 64KiB");
    if (*count < least) throw InputError(fmt::format("expected {} or more bytes", least));
    if (*count > most) throw InputError(fmt::format("expected at most {} bytes", most));
    return *count;
  };
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

std::filesystem::path OutputFileReader::operator()(const std::string& word) const {
  if (!extensions.empty() && std::ranges::count(extensions, extension_of(word)) == 0) {
    throw InputError(fmt::format("expected a name ending in {}", fmt::join(extensions, " or ")));
  }
  try {
    orrery::io::check_writable(word);
  } catch (const std::system_error& error) {
    throw InputError("cannot be written: " + error.code().message());
  }
  return word;
}

Reader<std::filesystem::path> output_file(std::vector<std::string> extensions) {
  return OutputFileReader{std::move(extensions)};
}

void warn(std::string_view message) { fmt::print(stderr, "orrery: warning: {}\n", message); }

Option& Command::add(std::string_view usage, std::string help,
                     std::function<void(const std::string&)> assign, bool is_output) {
  const std::size_t space = usage.find(' ');
  Option& option = options.emplace_back(Option{
      .name = std::string(usage.substr(0, space)),
      .placeholder = std::string(space == std::string_view::npos ? "" : usage.substr(space + 1)),
      .help = std::move(help),
      .assign = std::move(assign)});
  if (is_output) {
    option.file_use = FileUse::output;
  } else if (option.placeholder == "DIR") {
    option.file_use = FileUse::checkpoints;
  } else if (option.is_positional() || option.placeholder.starts_with("FILE")) {
    option.file_use = FileUse::input;
  }
  return option;
}

Option& Command::add_choice(std::string_view usage, std::string help,
                            std::vector<std::string> words,
                            std::function<void(std::size_t)> choose) {
  const std::string listed = fmt::format("{}", fmt::join(words, "|"));
  return add(fmt::format("{} {}", usage, listed), std::move(help),
             [words = std::move(words), listed, choose = std::move(choose)](auto& word) {
               const auto found = std::ranges::find(words, word);
               if (found == words.end()) throw InputError("expected " + listed);
               choose(found - words.begin());
             });
}

Option& Command::flag(std::string_view usage, bool& target, std::string help) {
  return add(usage, std::move(help), [&target](auto&) { target = true; });
}

}  // namespace cli
