#include "cli/life/rule.hpp"

#include <fmt/format.h>

#include <cctype>

#include "cli/lattice_job.hpp"

namespace life {
namespace {

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::uint16_t take_counts(std::string_view& text) {
  unsigned counts = 0;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '8'; text.remove_prefix(1)) {
    counts |= 1U << static_cast<unsigned>(text[0] - '0');
  }
  return static_cast<std::uint16_t>(counts);
}

std::optional<Rule> rule_in(std::string_view text) {
  if (text == "life" || text == "conway" || text == "conway'slife") return Rule{};
  const bool birth_first = skip(text, "b");
  const bool lettered = birth_first || skip(text, "s");
  const std::uint16_t first = take_counts(text);
  const bool parted = skip(text, "/") || skip(text, "_");
  const bool second_named = lettered ? skip(text, birth_first ? "s" : "b") : parted;
  const std::uint16_t second = take_counts(text);
  if (!second_named || !text.empty()) return std::nullopt;
  return birth_first ? Rule{first, second} : Rule{second, first};
}

std::optional<orrery::Extent> size_in(std::string text) {
  if (text.find(',') == std::string::npos) text += ',' + text;
  text[text.find(',')] = 'x';
  try {
    return cli::extent(2)(text);
  } catch (const orrery::io::InputError&) {
    return std::nullopt;
  }
}

std::string digits_of(std::uint16_t counts) {
  std::string digits;
  for (int count = 0; count <= 8; ++count) {
    if ((counts >> count & 1) != 0) digits += static_cast<char>('0' + count);
  }
  return digits;
}

}  // namespace

World parse_world(std::string_view text) {
  std::string plain;
  for (const unsigned char letter : text) {
    if (std::isspace(letter) == 0) plain += static_cast<char>(std::tolower(letter));
  }
  const std::size_t colon = plain.find(':');
  constexpr std::string_view history = "history";
  std::string_view name = std::string_view(plain).substr(0, colon);
  const bool has_history = name.ends_with(history);
  if (has_history) name.remove_suffix(history.size());
  const std::optional<Rule> rule = rule_in(name);
  if (!rule) {
    throw orrery::io::InputError(
        fmt::format("the rule '{}' is not supported: only those of two states that count all eight "
                    "neighbours are, such as B3/S23 or 23/3",
                    text.substr(0, text.find(':'))));
  }
  World world{.rule = *rule, .has_history = has_history};
  if (colon == std::string::npos) return world;
  world.periodic = plain[colon + 1] == 't';
  if (world.periodic || plain[colon + 1] == 'p') world.size = size_in(plain.substr(colon + 2));
  if (!world.size) {
    throw orrery::io::InputError(fmt::format(
        "the grid '{}' is not supported: only a finite torus, :Tw,h, and plane, :Pw,h, are",
        text.substr(text.find(':'))));
  }
  return world;
}

std::string text_of(const Rule& rule) {
  return fmt::format("B{}/S{}", digits_of(rule.birth), digits_of(rule.survival));
}

std::string text_of(const World& world) {
  if (!world.size) return text_of(world.rule);
  return fmt::format("{}:{}{},{}", text_of(world.rule), world.periodic ? 'T' : 'P',
                     world.size->width(), world.size->height());
}

}  // namespace life
