#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/input_file.hpp>
#include <orrery/io/table_syntax.hpp>

namespace orrery::io {

/// The rest of a text file, without a byte-order mark. Throws an `InputError` if it cannot be read,
/// does not start as text does, or has more than 8 GiB.
std::string read_text(InputFile& file);
std::string read_text(const std::filesystem::path& path);

/// The name that a file has once it is unpacked, whose extension may tell its format.
std::filesystem::path without_gz(const std::filesystem::path& path);

/// What a program knows of its table, or has been told by its user.
struct TableFormat {
  /// For each column of interest, the names that it may go by, as `plain_name` gives them. A line
  /// with two of them is a header, even behind a comment mark.
  std::vector<std::vector<std::string>> names;
  /// Words that may follow one of `names` as its unit, without brackets, as in `vx_km_s`.
  std::vector<std::string> unit_words;
  /// How many numbers a row of data holds at least. With 0, it has at least two fields.
  std::size_t least_numbers = 1;
  /// Names for the columns, in order, in place of those that the file may have.
  std::vector<std::string> headings;
  /// Settles a first row that could be data or a header.
  std::optional<bool> has_header;
  /// What errors advise if that is left open, and if a row has another width than the rest.
  std::string header_advice = "say whether the table has a header";
  std::string width_advice;

  /// Which of `names` a heading is.
  std::optional<std::size_t> meaning_of(std::string_view heading) const;
  /// The unit that a heading states, if any.
  std::string unit_in(std::string_view heading) const;
};

struct Column {
  /// What most of the first rows hold. An id is a number of digits alone.
  enum class Content { nothing, text, ids, numbers };

  std::string heading;  ///< Empty if it has none.
  std::string unit;     ///< As the file states it, in the heading or in a row below.
  Content content = Content::nothing;
};

/// How a table is laid out, as its first 500 rows show.
struct TableLayout {
  char separator = ' ';
  std::vector<Column> columns;
  std::size_t header_line = 0;    ///< 0 if the file does not name the columns.
  std::size_t first_line = 0;     ///< Of the data.
  std::size_t numeric_reach = 0;  ///< How many columns there are up to the last one of numbers.

  std::size_t top_line() const { return header_line != 0 ? header_line : first_line; }
};

/// Reads a table as people save them, one row at a time. It finds the separator and the header, and
/// passes over titles, comments and notes. What is wrong, or can be read in two ways, is an
/// `InputError` that names file, line and cause. A table has at most 65,536 columns.
///
///     Table table("stations.csv");
///     const std::size_t name = table.column("name"), height = table.column("height");
///     while (table.next()) heights[table.text(name)] = table.number(height);
class Table {
 public:
  explicit Table(const std::filesystem::path& path, TableFormat format = {});
  /// Reads `text`, which errors call `name`.
  Table(std::string name, std::string text, TableFormat format);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  const TableLayout& layout() const { return layout_; }
  const std::vector<Column>& columns() const { return layout_.columns; }
  /// The column with this name, or one that the format gives for it. Case and units do not matter.
  std::optional<std::size_t> find(std::string_view name) const;
  /// The same, for one that has to be there.
  std::size_t column(std::string_view name) const;

  /// Moves to the next row of data. False after the last.
  bool next();
  std::size_t line() const { return rows_.line(); }
  /// As it was written, with any comment at its end.
  std::string_view row() const { return rows_.text(); }
  /// Empty if the row has nothing there.
  std::string text(std::size_t column) const;
  /// The same without a copy, and so with any quotes in it still doubled.
  std::string_view field(std::size_t column) const;
  double number(std::size_t column);
  /// A whole number of up to 64 bits, exactly.
  std::uint64_t id(std::size_t column) const;

  /// Throws an `InputError` about a line, or about a field of the present row.
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const;
  [[noreturn]] void fail_at(std::size_t column, std::string_view cause) const;

 private:
  bool is_sound() const;
  bool is_note() const;
  void skip_notes();
  void check_comment() const;
  void check_row() const;
  void check_decimal_mark(std::size_t column);
  void refuse_doubtful_commas() const;

  std::string name_;
  std::string text_;
  TableFormat format_;
  TableLayout layout_;
  RowSplitter rows_;
  std::string_view header_;
  bool is_numeric_;  // Whether a row can be told from prose by its numbers.

  bool has_read_numbers_ = false;  // As opposed to ids, which have no decimals.
  // Where numbers with each decimal mark were first seen; 0 until then.
  std::size_t point_line_ = 0;
  std::size_t comma_line_ = 0;
  std::string_view first_comma_;
  bool commas_may_group_ = true;  // As long as all look like 1,234.
};

}  // namespace orrery::io
