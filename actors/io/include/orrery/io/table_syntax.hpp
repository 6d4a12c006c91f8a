#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace orrery::io {

using Fields = std::vector<std::string_view>;

/// Cuts the text of a table into rows of fields, which are views of that text, without their
/// quotes and the blanks around them. Empty rows are left out.
class RowSplitter {
 public:
  /// A `separator` of ' ' stands for any run of spaces and tabs.
  RowSplitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row or comment. False at the end of the text.
  bool next();

  /// Cuts the present row again, as if its separator were ' '.
  void split_at_blanks();

  /// Empty for a comment.
  const Fields& fields() const { return fields_; }
  /// The row as it was written; for a comment, what follows its mark.
  std::string_view text() const { return text_; }
  /// The line, from 1, on which the row starts.
  std::size_t line() const { return line_; }

 private:
  bool is_blank(char letter) const {
    return letter == ' ' || (letter == '\t' && separator_ != '\t');
  }
  bool at_line_end() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; }
  void skip_blanks();
  std::string_view take_rest_of_line();
  void take_line_end();
  std::optional<std::string_view> take_quoted();
  std::string_view take_bare();
  void take_fields();

  std::string_view rest_;
  char separator_;
  std::size_t next_line_ = 1;
  std::size_t line_ = 0;
  std::string_view text_;
  Fields fields_;
};

/// The finite number that the whole of `field` spells, with a decimal point or comma, and with
/// `E` or Fortran's `D` before its exponent.
std::optional<double> parse_number(std::string_view field);

}  // namespace orrery::io
