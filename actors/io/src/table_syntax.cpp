#include <orrery/io/table_syntax.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

namespace orrery::io {
namespace {

bool starts_comment(std::string_view text) {
  // What a spreadsheet leaves in a cell that it could not compute is a bad value, not a comment.
  constexpr std::array failures{"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NUM!", "#NAME?"};
  if (text.starts_with('%') || text.starts_with('!') || text.starts_with("//")) return true;
  return text.starts_with('#') &&
         std::ranges::none_of(failures, [&](auto failure) { return text.starts_with(failure); });
}

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && stop == text.data() + text.size();
  if (!whole || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

bool RowSplitter::next() {
  for (follows_gap_ = false; !rest_.empty(); follows_gap_ = true) {
    line_ = next_line_;
    fields_.clear();
    skip_blanks();
    if (starts_comment(rest_)) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of("#%!/"), rest_.size()));
      text_ = take_rest_of_line();
      take_line_end();
      return true;
    }
    text_ = rest_;
    take_fields();
    text_.remove_suffix(rest_.size());
    take_line_end();
    if (!std::ranges::all_of(fields_, &std::string_view::empty)) return true;
  }
  return false;
}

void RowSplitter::split_at_blanks() {
  RowSplitter row(text_, ' ');
  row.next();
  fields_ = std::move(row.fields_);
}

void RowSplitter::take_fields() {
  while (true) {
    const std::optional<std::string_view> quoted = take_quoted();
    fields_.push_back(quoted ? *quoted : take_bare());
    skip_blanks();
    // NetworkX ends each row with a dictionary, which has spaces in it.
    if (rest_.starts_with('#') || (separator_ == ' ' && rest_.starts_with('{')))
      take_rest_of_line();
    if (at_line_end()) return;
    if (separator_ != ' ') rest_.remove_prefix(1);
    skip_blanks();
  }
}

// A quote that is not closed at the end of a field is an ordinary letter, and swallows no rows.
std::optional<std::string_view> RowSplitter::take_quoted() {
  if (!rest_.starts_with('"')) return std::nullopt;
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) {
    close = rest_.find('"', close + 2);
  }
  if (close == std::string_view::npos) return std::nullopt;

  const std::string_view whole = rest_;
  rest_.remove_prefix(close + 1);
  if (separator_ != ' ') skip_blanks();
  if (!at_line_end() && rest_[0] != separator_ && !is_blank(rest_[0])) {
    rest_ = whole;
    return std::nullopt;
  }
  std::string_view field = whole.substr(1, close - 1);
  next_line_ += std::ranges::count(field, '\n');
  while (field.starts_with(' ')) field.remove_prefix(1);
  while (field.ends_with(' ')) field.remove_suffix(1);
  return field;
}

std::string_view RowSplitter::take_bare() {
  const char* const start = rest_.data();
  const char* end = start;
  bool may_be_number = true;  // Asking at every '#' would take quadratic time.
  while (!at_line_end() && rest_[0] != separator_) {
    const bool blank = is_blank(rest_[0]);
    if (blank && (separator_ == ' ' || rest_.substr(1).starts_with("# "))) break;
    if (rest_[0] == '#' && std::exchange(may_be_number, false) && parse_number({start, end})) break;
    rest_.remove_prefix(1);
    if (!blank) end = rest_.data();
  }
  return {start, end};
}

void RowSplitter::skip_blanks() {
  while (!rest_.empty() && is_blank(rest_[0])) rest_.remove_prefix(1);
}

std::string_view RowSplitter::take_rest_of_line() {
  const std::string_view taken = rest_.substr(0, rest_.find_first_of("\r\n"));
  rest_.remove_prefix(taken.size());
  return taken;
}

void RowSplitter::take_line_end() {
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  ++next_line_;
}

std::optional<double> parse_number(std::string_view field) {
  if (const std::optional<double> value = parse_plain(field)) return value;
  if (field.ends_with(',')) return std::nullopt;

  constexpr std::string_view minus_sign = "\u2212";
  std::string plain(field);
  if (plain.starts_with(minus_sign)) plain.replace(0, minus_sign.size(), 1, '-');
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  for (char& letter : plain) {
    if (letter == 'D' || letter == 'd') letter = 'e';
    if (letter == ',') letter = '.';
  }
  // Fortran drops the letter to make room for an exponent of three digits: 0.15-101.
  const std::size_t sign = plain.find_last_of("+-");
  if (sign != std::string::npos && sign + 4 == plain.size() && plain.find('.') < sign &&
      plain.find_first_of("eE") == std::string::npos) {
    plain.insert(sign, 1, 'e');
  }
  return parse_plain(plain);
}

std::string csv_field(std::string_view text) {
  // `@ann` and `-7` are common as names, and can do no harm.
  const bool is_formula =
      text.starts_with('=') ||
      (text.find_first_of("+-@") == 0 && text.find_first_of("(|!+*", 1) != std::string_view::npos);
  const bool is_plain =
      text.find_first_of(",;\"#\t\r\n") == std::string_view::npos && !starts_comment(text);
  if (is_plain && !is_formula) return std::string(text);
  std::string field = is_formula ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::vector<std::string> split_names(std::string_view list) {
  RowSplitter names(list, list.find(',') == std::string_view::npos ? ' ' : ',');
  names.next();
  return {names.fields().begin(), names.fields().end()};
}

std::optional<std::uint64_t> parse_id(std::string_view field) {
  std::uint64_t id = 0;
  const auto [stop, error] = std::from_chars(field.data(), field.data() + field.size(), id);
  if (error == std::errc() && stop == field.data() + field.size()) return id;
  if (error == std::errc() && field.substr(stop - field.data()) == ".0") return id;
  // R writes 100000 as 1e+05. From twelve digits on, a spreadsheet that writes so has rounded.
  if (field.find('+') == std::string_view::npos) return std::nullopt;
  const double value = parse_number(field).value_or(-1);
  if (value < 0 || value >= 1e11 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

}  // namespace orrery::io
