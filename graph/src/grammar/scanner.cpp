#include "grammar/scanner.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace orrery::graph {
namespace {

constexpr std::array<std::string_view, 16> grammar_keywords{
    "self", "param", "message", "actor",  "start", "on",  "when", "let",
    "new",  "send",  "to",      "become", "emit",  "and", "or",   "not"};
constexpr std::string_view word_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

}  // namespace

Scanner::Scanner(std::string_view text, std::string origin)
    : rest_(text), place_{std::move(origin), 1, 1} {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  take(0);
}

bool Scanner::at_one_of(std::string_view signs) const {
  return !at_end() && signs.find(rest_.front()) != std::string_view::npos;
}

bool Scanner::take_sign(std::string_view sign) {
  if (!rest_.starts_with(sign)) return false;
  take(sign.size());
  return true;
}

bool Scanner::take_keyword(std::string_view keyword) {
  return rest_.starts_with(keyword) && next_word() == keyword && take_sign(keyword);
}

std::optional<std::string> Scanner::take_name() {
  const std::string_view word = next_word();
  if (word.empty() || at_one_of("0123456789") || std::ranges::count(grammar_keywords, word) > 0) {
    return std::nullopt;
  }
  take(word.size());
  return std::string(word);
}

std::optional<std::int64_t> Scanner::take_integer() {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (error != std::errc()) {
    refuse("this integer does not fit in 64 bits: the largest is 9223372036854775807");
  }
  advance(end - rest_.data());
  if (at_one_of(word_letters) || at_one_of(".")) {
    refuse("numbers are integers, written in decimal digits alone");
  }
  take(0);
  return value;
}

void Scanner::refuse(std::string_view complaint) const {
  const bool is_foreign = !at_end() && static_cast<unsigned char>(rest_.front()) > '~';
  throw GrammarError(place_, is_foreign ? "outside comments, a grammar is plain ASCII text"
                                        : std::string(complaint));
}

std::string_view Scanner::next_word() const {
  return rest_.substr(0, rest_.find_first_not_of(word_letters));
}

void Scanner::advance(std::size_t bytes) {
  rest_.remove_prefix(bytes);
  place_.column += bytes;
}

void Scanner::take(std::size_t bytes) {
  advance(bytes);
  for (;;) {
    if (at_one_of("\r\n")) {
      advance(rest_.starts_with("\r\n") ? 2 : 1);
      ++place_.line;
      place_.column = 1;
    } else if (at_one_of(" \t\v\f")) {
      advance(1);
    } else if (at_one_of("#")) {
      advance(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else {
      return;
    }
  }
}

}  // namespace orrery::graph
