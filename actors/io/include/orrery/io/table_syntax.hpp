#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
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
  /// Whether an empty row has been left out just above.
  bool follows_gap() const { return follows_gap_; }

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
  bool follows_gap_ = false;
  std::string_view text_;
  Fields fields_;
};

/// The finite number that the whole of `field` spells, with a decimal point or comma, and with
/// `E` or Fortran's `D` before its exponent.
std::optional<double> parse_number(std::string_view field);

/// The whole number of up to 64 bits that `field` spells, if no digit of it can have been rounded.
std::optional<std::uint64_t> parse_id(std::string_view field);

/// `text` as a field of a CSV file. What a spreadsheet would run as a formula gets a ' before it.
std::string csv_field(std::string_view text);

/// The names in a list that a user has typed, between commas or else spaces.
std::vector<std::string> split_names(std::string_view list);

/// The runs of letters and digits, in lower case.
std::vector<std::string> words_of(std::string_view text);

/// A heading in lower case, without its unit and punctuation: `V_x (km/s)` gives `vx`.
std::string plain_name(std::string_view heading);

}  // namespace orrery::io
