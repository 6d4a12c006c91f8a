#include <orrery/io/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "table_layout.hpp"
#include "table_sample.hpp"

namespace orrery::io {
namespace {

constexpr std::size_t most_text_bytes = std::size_t{8} << 30U;

/// Whether the comma in a number could as well stand between thousands.
bool looks_grouped(std::string_view number) {
  const std::size_t first = number.find_first_of("0123456789");
  const std::size_t comma = number.find(',');
  return first < comma && comma - first <= 3 && number[first] != '0' && number.size() - comma == 4;
}

void refuse_unless_text(const InputFile& file, std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> others[] = {
      {"\xfd"
       "7zXZ",
       ", but compressed with xz; unpack it"},
      {"BZh9", ", but compressed with bzip2; unpack it"},
      {"PK\3\4", ", but a zip archive or a workbook; unpack it, or save it as text"},
      {"\x93NUMPY", ", but a NumPy array; save it with numpy.savetxt"},
      {"\xff\xfe", ", but UTF-16; save it as UTF-8"},
      {"\xfe\xff", ", but UTF-16; save it as UTF-8"}};
  for (const auto& [mark, rest] : others) {
    if (start.starts_with(mark)) file.refuse(fmt::format("this is not UTF-8 text{}", rest));
  }
  if (start.substr(0, 256).find('\0') != std::string_view::npos) {
    file.refuse("this is not UTF-8 text; save it as such");
  }
}

std::size_t numeric_reach(const Fields& fields) {
  std::size_t reach = fields.size();
  while (reach > 0 && !parse_number(fields[reach - 1])) --reach;
  return reach;
}

}  // namespace

std::string read_text(InputFile& file) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text = file.read_up_to(1U << 16U);
  refuse_unless_text(file, text);
  const std::size_t room = most_text_bytes - text.size();
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  const bool may_fit = file.remaining().value_or(0) <= room;
  if (may_fit) text = std::move(text) + file.read_up_to(room);
  if (!may_fit || !file.read_up_to(1).empty()) file.refuse("a text file may have at most 8 GiB");
  return text;
}

std::string read_text(const std::filesystem::path& path) {
  InputFile file(path);
  return read_text(file);
}

std::filesystem::path without_gz(const std::filesystem::path& path) {
  const bool is_packed = plain_name(path.extension().string()) == "gz";
  return is_packed ? path.parent_path() / path.stem() : path;
}

Table::Table(const std::filesystem::path& path, TableFormat format)
    : Table(path.string(), read_text(path), std::move(format)) {}

Table::Table(std::string name, std::string text, TableFormat format)
    : name_(std::move(name)),
      text_(std::move(text)),
      format_(std::move(format)),
      layout_(find_layout(name_, text_, format_)),
      rows_(text_, layout_.separator),
      is_numeric_(layout_.numeric_reach > 1 &&
                  (format_.least_numbers > 1 || columns()[0].content != Column::Content::text)) {}

std::optional<std::size_t> Table::find(std::string_view name) const {
  const std::optional<std::size_t> meaning = format_.meaning_of(name);
  const std::string plain = plain_name(name);
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < columns().size(); ++column) {
    const std::string& heading = columns()[column].heading;
    if (meaning ? format_.meaning_of(heading) != meaning : plain_name(heading) != plain) continue;
    if (found) {
      fail(layout_.top_line(), fmt::format("'{}' and '{}' both name the column {}; rename one",
                                           columns()[*found].heading, heading, name));
    }
    found = column;
  }
  return found;
}

std::size_t Table::column(std::string_view name) const {
  if (const std::optional<std::size_t> found = find(name)) return *found;
  fail(layout_.top_line(), fmt::format("no column is named {}", name));
}

bool Table::next() {
  while (rows_.next()) {
    if (line() == layout_.header_line && !rows_.fields().empty() &&
        !parse_number(rows_.fields()[0])) {
      header_ = rows_.text();
    }
    if (line() < layout_.first_line) continue;
    if (rows_.fields().empty()) {
      check_comment();
      continue;
    }
    // A row that was added by hand may have spaces where the others have tabs.
    if (layout_.separator == '\t' && rows_.fields().size() == 1 && is_numeric_) {
      rows_.split_at_blanks();
    }
    if (line() > layout_.first_line && is_note()) {
      skip_notes();
      break;
    }
    check_row();
    return true;
  }
  if (has_read_numbers_) refuse_doubtful_commas();
  return false;
}

bool Table::is_sound() const {
  const Fields& fields = rows_.fields();
  if (!is_numeric_) return fields.size() == columns().size() && filled(fields) > 1;
  const std::size_t numbers =
      std::ranges::count_if(fields, [](auto any) { return parse_number(any).has_value(); });
  return numbers >= std::max<std::size_t>(format_.least_numbers, 2) &&
         numeric_reach(fields) == layout_.numeric_reach;
}

/// Whether the row is prose, and not data with something wrong in it.
bool Table::is_note() const {
  const Fields& fields = rows_.fields();
  const bool is_full = fields.size() == columns().size() && filled(fields) > 1;
  // Only between spaces can a sentence be as wide as the table by chance.
  const bool may_be_chance = layout_.separator == ' ' && rows_.follows_gap() &&
                             columns()[0].content != Column::Content::text;
  if ((is_full && (!may_be_chance || parse_number(fields[0]))) || is_sound()) return false;
  if (words_of(rows_.text()).empty()) return true;  // A rule, or the end of a block of code.
  const WordCount count(rows_.text());
  if (!is_numeric_) return rows_.follows_gap() && count.words > columns().size();
  const bool may_be_name = count.words == 1 && fields.size() == columns().size();
  return 2 * count.numbers < count.words && (rows_.follows_gap() || !may_be_name);
}

void Table::skip_notes() {
  const std::size_t start = line();
  const std::string_view note = rows_.text();
  while (rows_.next()) {
    if (!is_sound()) continue;
    fail(start, fmt::format("'{}' is no row of the table, which goes on at line {}; remove it, or "
                            "put a # before it",
                            note.substr(0, 60), line()));
  }
}

/// Among names, a row whose first starts with # or % would be lost without a trace.
void Table::check_comment() const {
  if (format_.least_numbers > 0 || columns()[0].content != Column::Content::text) return;
  RowSplitter row(rows_.text(), layout_.separator);
  if (rows_.text().starts_with(' ') || !row.next() || row.fields().size() != columns().size())
    return;
  fail(line(),
       "this may be a comment, or a row whose first name starts like one; put a space "
       "after the mark, or the name in quotes");
}

void Table::refuse_doubtful_commas() const {
  if (comma_line_ != 0 && commas_may_group_ && layout_.separator != ';') {
    fail(comma_line_, fmt::format("the comma in '{}' may mark decimals or thousands; save the "
                                  "table with decimal points and no grouping",
                                  first_comma_));
  }
  if (layout_.separator != ',' || layout_.numeric_reach == 0) return;
  const Column& last = columns()[layout_.numeric_reach - 1];
  if (!header_.empty() && format_.headings.empty() && point_line_ == 0 && comma_line_ == 0 &&
      last.heading.empty() && last.content == Column::Content::ids) {
    fail(layout_.first_line,
         "this row has more numbers than the header has names, and some of its commas may mark "
         "decimals; name every column, or save the table with decimal points");
  }
}

void Table::check_row() const {
  const Fields& fields = rows_.fields();
  if (rows_.text() == header_) {
    fail(line(), "the header is here again, so the file may hold several tables; keep one");
  }
  // Text after the numbers may come and go; a number or a name more or less would shift the rest.
  if (fields.size() != columns().size() &&
      (!is_numeric_ || numeric_reach(fields) != layout_.numeric_reach)) {
    fail(line(), fmt::format("this row has {} field{}, where the table has {}{}{}", fields.size(),
                             fields.size() == 1 ? "" : "s", columns().size(),
                             format_.width_advice.empty() ? "" : "; ", format_.width_advice));
  }
  if (layout_.numeric_reach > 0 && fields[0].size() >= 5 && fields[0].size() <= 7 &&
      fields[0][0] > '9') {
    const std::string label = plain_name(fields[0]);
    if (label == "total" || label == "totals") fail(line(), "this is a row of totals; remove it");
  }
}

std::string Table::text(std::size_t column) const {
  const std::string_view written = field(column);
  std::string text;
  for (std::size_t i = 0; i < written.size(); ++i) {
    text += written[i];
    if (written.substr(i).starts_with("\"\"")) ++i;
  }
  return text;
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
  const std::optional<std::uint64_t> id = parse_id(field(column));
  if (!id) fail_at(column, "is not a whole number from 0 to 2^64 - 1");
  return *id;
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
