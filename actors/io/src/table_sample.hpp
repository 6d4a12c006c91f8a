#pragma once

#include <algorithm>
#include <array>

#include <orrery/io/table.hpp>

namespace orrery::io {

/// Where two fit equally well the later wins: fields between tabs may hold commas and spaces.
inline constexpr std::array separators{' ', ',', '\t', ';'};

template <std::ranges::range Texts>
std::size_t filled(const Texts& fields) {
  return std::ranges::count_if(fields, [](auto& field) { return !field.empty(); });
}

/// What a line holds, whatever stands between its words.
struct WordCount {
  explicit WordCount(std::string_view line);

  std::size_t words = 0;
  std::size_t numbers = 0;  ///< They are words too.
};

struct Row {
  std::size_t line = 0;
  std::string_view text;
  Fields fields;  ///< Empty for a comment.
  std::size_t numbers = 0;
};

/// The first rows of a table, cut at the separator that gives most of them one width.
struct Sample {
  static Sample of(std::string_view text, std::size_t least_numbers);

  bool has_enough(const Row& row) const {
    return least_numbers == 0 ? filled(row.fields) >= 2 : row.numbers >= least_numbers;
  }
  bool fits(const Row& row) const { return row.fields.size() == width && has_enough(row); }
  Column::Content content_of(std::size_t column) const;

  char separator = ' ';
  std::size_t least_numbers = 0;
  std::vector<Row> rows;
  std::size_t width = 0;  ///< 0 if no row could be data.
  std::size_t votes = 0;
};

}  // namespace orrery::io
