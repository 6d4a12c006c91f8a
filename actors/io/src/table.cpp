#include <orrery/io/table.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>
#include <system_error>
#include <utility>

#include <orrery/io/input_file.hpp>

namespace orrery::io {
namespace {

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (text.starts_with(mark)) text.remove_prefix(mark.size());
  return text;
}

/// Whether the comma in a number could as well stand between thousands.
bool looks_grouped(std::string_view number) {
  const std::size_t first = number.find_first_of("0123456789");
  const std::size_t comma = number.find(',');
  return first < comma && comma - first <= 3 && number[first] != '0' && number.size() - comma == 4;
}

void refuse_unless_text(const std::filesystem::path& path, std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> others[] = {
      {"\x1f\x8b", ", but compressed with gzip; unpack it"},
      {"PK\3\4", ", but a zip archive or a workbook; unpack it, or save it as text"},
      {"\x93NUMPY", ", but a NumPy array; save it with numpy.savetxt"},
      {"\xff\xfe", ", but UTF-16; save it as UTF-8"},
      {"\xfe\xff", ", but UTF-16; save it as UTF-8"}};
  const auto refusal = [&](std::string_view rest) {
    return InputError(fmt::format("{}: this is not UTF-8 text{}", path.string(), rest));
  };
  for (const auto& [mark, rest] : others) {
    if (start.starts_with(mark)) throw refusal(rest);
  }
  if (start.substr(0, 256).find('\0') != std::string_view::npos) throw refusal("; save it as such");
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  InputFile file(path);
  std::string text = file.read_up_to(1U << 16U);
  refuse_unless_text(path, text);
  return text += file.read_up_to(SIZE_MAX);
}

Table::Table(const std::filesystem::path& path, TableFormat format)
    : Table(path.string(), read_text(path), std::move(format)) {}

Table::Table(std::string name, std::string text, TableFormat format)
    : name_(std::move(name)),
      text_(std::move(text)),
      format_(std::move(format)),
      layout_(find_layout(name_, without_byte_order_mark(text_), format_)),
      rows_(without_byte_order_mark(text_), layout_.separator) {}

std::optional<std::size_t> Table::find(std::size_t wanted) const {
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    const std::string& heading = layout_.columns[column].heading;
    if (format_.column_named(heading) != wanted) continue;
    if (found) {
      fail(layout_.header_line,
           fmt::format("'{}' and '{}' both name the column {}; rename one",
                       layout_.columns[*found].heading, heading, format_.columns[wanted].front()));
    }
    found = column;
  }
  return found;
}

bool Table::next() {
  while (rows_.next()) {
    if (rows_.line() < layout_.first_line || rows_.fields().empty()) continue;
    // A row that was added by hand may have spaces where the others have tabs.
    if (layout_.separator == '\t' && rows_.fields().size() == 1) rows_.split_at_blanks();
    check_row();
    return true;
  }
  if (has_read_numbers_) refuse_doubtful_commas();
  return false;
}

void Table::refuse_doubtful_commas() const {
  if (comma_line_ != 0 && commas_may_group_ && layout_.separator != ';') {
    fail(comma_line_, fmt::format("the comma in '{}' may mark decimals or thousands; save the "
                                  "table with decimal points and no grouping",
                                  first_comma_));
  }
  const TableLayout::Column& last = layout_.columns[layout_.numeric_reach - 1];
  if (layout_.separator == ',' && layout_.header_line != 0 && point_line_ == 0 &&
      comma_line_ == 0 && last.heading.empty() &&
      last.content == TableLayout::Content::whole_numbers) {
    fail(layout_.first_line,
         "this row has more numbers than the header has names, and some of its commas may mark "
         "decimals; name every column, or save the table with decimal points");
  }
}

void Table::check_row() const {
  const Fields& fields = rows_.fields();
  // Text at the end of a row may come and go; a number more or less would shift the others.
  if (fields.size() != layout_.columns.size() && numeric_reach(fields) != layout_.numeric_reach) {
    fail(line(), fmt::format("this row has {} field{}, where the table has {}", fields.size(),
                             fields.size() == 1 ? "" : "s", layout_.columns.size()));
  }
  if (fields[0].size() >= 5 && fields[0].size() <= 7 && fields[0][0] > '9') {
    const std::string label = plain_name(fields[0]);
    if (label == "total" || label == "totals") fail(line(), "this is a row of totals; remove it");
  }
}

double Table::number(std::size_t column) {
  const std::optional<double> value = parse_number(field(column));
  if (!value) fail_at(column, "is not a finite number");
  has_read_numbers_ = true;
  check_decimal_mark(column);
  return *value;
}

void Table::check_decimal_mark(std::size_t column) {
  const std::string_view text = field(column);
  if (point_line_ == 0 && text.find('.') != std::string_view::npos) point_line_ = line();
  if (text.find(',') != std::string_view::npos) {
    if (comma_line_ == 0) {
      comma_line_ = line();
      first_comma_ = text;
    }
    commas_may_group_ = commas_may_group_ && looks_grouped(text);
  }
  if (point_line_ != 0 && comma_line_ != 0) {
    fail(comma_line_, fmt::format("'{}' has a comma, but a number on line {} has a point; use one "
                                  "decimal mark, and no grouping of thousands",
                                  first_comma_, point_line_));
  }
}

std::uint64_t Table::id(std::size_t column) const {
  std::string_view text = field(column);
  // R writes 100000 as 1e+05. From twelve digits on, a spreadsheet that writes so has rounded.
  if (text.find('+') != std::string_view::npos) {
    const double exact = parse_number(text).value_or(-1);
    if (exact >= 0 && exact < 1e11 && exact == std::floor(exact)) {
      return static_cast<std::uint64_t>(exact);
    }
  }
  if (text.ends_with(".0")) text.remove_suffix(2);
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) {
    fail_at(column, "is not a whole number from 0 to 2^64 - 1");
  }
  return value;
}

std::string_view Table::field(std::size_t column) const {
  return column < rows_.fields().size() ? rows_.fields()[column] : std::string_view();
}

void Table::fail_at(std::size_t column, std::string_view cause) const {
  std::string place = fmt::format("column {}", column + 1);
  if (column < layout_.columns.size() && !layout_.columns[column].heading.empty()) {
    place += fmt::format(" ({})", layout_.columns[column].heading);
  }
  if (field(column).empty()) fail(line(), place + " is empty");
  fail(line(), fmt::format("'{}' in {} {}", field(column).substr(0, 60), place, cause));
}

void Table::fail(std::size_t line, std::string_view cause) const {
  throw InputError(name_, line, cause);
}

}  // namespace orrery::io
