#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/table_layout.hpp>
#include <orrery/io/table_syntax.hpp>

namespace orrery::io {

/// The content of a text file. Throws an `InputError` if it cannot be read, or does not start
/// as text does.
std::string read_text(const std::filesystem::path& path);

/// Reads a table of numbers as people save them, one row at a time. It works out the separator,
/// the header and where the data starts; what is wrong or ambiguous is an `InputError` that names
/// file, line and cause.
///
///     Table table(path, {.columns = {{"from", "source"}, {"to", "target"}}, .least_numbers = 2});
///     const std::size_t from = table.find(0).value_or(0);
///     while (table.next()) use(table.id(from));
class Table {
 public:
  Table(const std::filesystem::path& path, TableFormat format);
  /// Reads `text`, which errors call `name`.
  Table(std::string name, std::string text, TableFormat format);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  const TableLayout& layout() const { return layout_; }
  /// Where the header has the format's column number `wanted`, if it has it.
  std::optional<std::size_t> find(std::size_t wanted) const;

  /// Moves to the next row of data. False after the last.
  bool next();
  std::size_t line() const { return rows_.line(); }
  double number(std::size_t column);
  /// A whole number of up to 64 bits, exactly.
  std::uint64_t id(std::size_t column) const;

  [[noreturn]] void fail(std::size_t line, std::string_view cause) const;

 private:
  std::string_view field(std::size_t column) const;
  [[noreturn]] void fail_at(std::size_t column, std::string_view cause) const;
  void check_row() const;
  void check_decimal_mark(std::size_t column);
  void refuse_doubtful_commas() const;

  std::string name_;
  std::string text_;
  TableFormat format_;
  TableLayout layout_;
  RowSplitter rows_;

  bool has_read_numbers_ = false;  // As opposed to ids, which have no decimals.
  // Where numbers with each decimal mark were first seen; 0 until then.
  std::size_t point_line_ = 0;
  std::size_t comma_line_ = 0;
  std::string_view first_comma_;
  bool commas_may_group_ = true;  // As long as all look like 1,234.
};

}  // namespace orrery::io
