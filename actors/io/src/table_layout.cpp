#include <orrery/io/table_layout.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include <orrery/io/input_error.hpp>

namespace orrery::io {
namespace {

using Content = TableLayout::Content;
using Headings = std::vector<std::string>;

// Where two fit equally well the earlier wins: fields between tabs may hold commas and spaces.
constexpr std::array separators{';', '\t', ',', ' '};
constexpr std::size_t sampled_rows = 500;
constexpr std::string_view no_break_space = "\u00a0";

struct Row {
  std::size_t line;
  std::string_view text;
  Fields fields;  // Empty for a comment.
  std::size_t numbers;
};

/// The first rows of a table, cut at one of the separators.
struct Sample {
  char separator = ' ';
  std::vector<Row> rows;
  std::size_t width = 0;  // That of most rows of data.
  std::size_t votes = 0;  // How many have it.
};

std::size_t filled(const auto& fields) {
  return std::ranges::count_if(fields, [](auto& field) { return !field.empty(); });
}

Sample take_sample(std::string_view text, char separator, std::size_t least_numbers) {
  Sample sample{.separator = separator};
  std::map<std::size_t, std::size_t> votes;
  RowSplitter splitter(text, separator);
  for (std::size_t seen = 0; seen < sampled_rows && splitter.next();) {
    const Fields& fields = splitter.fields();
    const std::size_t numbers =
        std::ranges::count_if(fields, [](auto field) { return parse_number(field).has_value(); });
    sample.rows.push_back({splitter.line(), splitter.text(), fields, numbers});
    if (!fields.empty()) ++seen;
    if (numbers >= least_numbers && ++votes[fields.size()] > sample.votes) {
      sample.width = fields.size();
      sample.votes = votes[fields.size()];
    }
  }
  return sample;
}

/// Cuts a line that may be a header, without a label such as `Columns:`. Between spaces, a unit in
/// brackets stays with its name.
Headings cut_headings(std::string_view text, char separator) {
  constexpr std::array labels{"columns", "cols", "fields", "format", "header"};
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos &&
      std::ranges::count(labels, plain_name(text.substr(0, colon))) != 0) {
    text.remove_prefix(colon + 1);
  }
  RowSplitter splitter(text, separator);
  splitter.next();
  Headings headings;
  bool in_unit = false;
  for (const std::string_view field : splitter.fields()) {
    const bool opens = field.starts_with('(') || field.starts_with('[');
    if (separator == ' ' && !headings.empty() && (in_unit || opens)) {
      headings.back() += fmt::format(" {}", field);
    } else {
      headings.emplace_back(field);
    }
    const std::size_t bracket = field.find_last_of("([)]");
    if (bracket != std::string_view::npos) in_unit = field[bracket] == '(' || field[bracket] == '[';
  }
  while (!headings.empty() && headings.back().empty()) headings.pop_back();
  return headings;
}

class Surveyor {
 public:
  Surveyor(const std::string& name, std::string_view text, const TableFormat& format)
      : name_(name), format_(format) {
    for (const char separator : separators) {
      Sample sample = take_sample(text, separator, format.least_numbers);
      if (sample.votes > sample_.votes || (sample_.votes == 0 && separator == ' ')) {
        sample_ = std::move(sample);
      }
    }
  }

  TableLayout survey() {
    if (sample_.votes == 0) fail_for_lack_of_data();
    const auto sound = std::ranges::find_if(sample_.rows, [&](auto& row) { return is_sound(row); });
    layout_.separator = sample_.separator;
    layout_.numeric_reach = numeric_reach(sound->fields);
    describe_columns();

    const std::span<const Row> above(sample_.rows.begin(), sound);
    const std::optional<Headings> header = find_header(above);
    const auto damaged = std::ranges::find_if(above, [&](auto& row) { return is_damaged(row); });
    layout_.first_line = damaged != above.end() ? damaged->line : sound->line;

    if (!format_.headings.empty()) {
      take_users_headings();
    } else if (header) {
      take_header(*header);
    } else {
      refuse_numbered_header(*sound);
      refuse_brackets(*sound);
      refuse_other_order_in_prose(above);
    }
    return layout_;
  }

 private:
  bool is_sound(const Row& row) const {
    return row.numbers >= format_.least_numbers && row.fields.size() == sample_.width;
  }

  /// Whether a row above the first sound one is data, to be reported, rather than a title or units.
  bool is_damaged(const Row& row) const {
    if (row.fields.empty() || row.line <= layout_.header_line) return false;
    std::string spaced(row.text);
    for (std::size_t at = 0; (at = spaced.find(no_break_space, at)) != std::string::npos;) {
      std::ranges::fill_n(&spaced[at], std::ssize(no_break_space), ' ');
    }
    const auto sound_at = [&](char separator) {
      const Sample alone = take_sample(spaced, separator, format_.least_numbers);
      return alone.width == sample_.width && alone.rows[0].numbers + 1 >= layout_.numeric_reach;
    };
    if (std::ranges::any_of(separators, sound_at)) return true;
    if (row.numbers == 0) return false;
    const std::size_t fields = filled(row.fields);
    const bool nearly_full = fields >= format_.least_numbers || fields + 1 == layout_.numeric_reach;
    return layout_.header_line != 0 || (row.numbers >= 2 && 2 * row.numbers > fields) ||
           (row.fields.size() == sample_.width && nearly_full && 2 * row.numbers >= fields);
  }

  [[noreturn]] void fail_for_lack_of_data() const {
    const auto row = std::ranges::max_element(sample_.rows, {}, &Row::numbers);
    const auto last = std::ranges::find_if(sample_.rows.rbegin(), sample_.rows.rend(),
                                           [](auto& any) { return !any.fields.empty(); });
    if (last == sample_.rows.rend()) throw InputError(name_ + ": the file holds no rows");
    const Row& shown = row->numbers > 0 ? *row : *last;
    throw InputError(name_, shown.line,
                     fmt::format("expected rows of at least {} numbers, but found '{}'",
                                 format_.least_numbers, shown.text.substr(0, 100)));
  }

  void describe_columns() {
    layout_.columns.resize(sample_.width);
    for (const Row& row : sample_.rows) {
      if (!is_sound(row)) continue;
      for (std::size_t column = 0; column < sample_.width; ++column) {
        if (row.fields[column].empty()) continue;
        const std::optional<double> value = parse_number(row.fields[column]);
        const Content content = !value                         ? Content::text
                                : *value == std::floor(*value) ? Content::whole_numbers
                                                               : Content::numbers;
        layout_.columns[column].content = std::max(layout_.columns[column].content, content);
      }
    }
  }

  std::size_t known(const Headings& headings) const {
    return std::ranges::count_if(
        headings, [&](auto& heading) { return format_.column_named(heading).has_value(); });
  }

  /// Whether a line merely mentions some names, as `# x y z in AU` does.
  bool is_prose(const Row& row, const Headings& headings) const {
    const bool comment = row.fields.empty();
    const std::size_t names = known(headings);
    if (headings.size() == sample_.width && (!comment || names > 2)) return false;
    if (2 * names <= filled(headings)) return true;
    const bool explains = std::ranges::count(headings, "in") != 0;
    return comment && (names < format_.least_numbers || explains);
  }

  /// The line with the most names that we know, even behind a comment mark and with a separator
  /// of its own. Failing that, a line of names that we do not know.
  std::optional<Headings> find_header(std::span<const Row> above) {
    std::optional<Headings> header;
    std::size_t most = 2;
    for (const Row& row : above) {
      Headings best = cut_headings(row.text, sample_.separator);
      for (const char separator : separators) {
        Headings headings = cut_headings(row.text, separator);
        if (known(headings) > known(best)) best = std::move(headings);
      }
      if (known(best) < most || is_prose(row, best)) continue;
      most = known(best);
      header = std::move(best);
      layout_.header_line = row.line;
    }
    for (auto row = above.rbegin(); !header && row != above.rend(); ++row) {
      const bool comment = row->fields.empty();
      header = comment ? names_in_comment(*row) : names_in_row(*row);
      if (header) layout_.header_line = row->line;
      if (!comment) break;
    }
    return header;
  }

  /// A word for each column, or for each but a column of row labels, as pandas and R write them.
  std::optional<Headings> names_in_row(const Row& row) const {
    const std::size_t names = filled(row.fields);
    const std::size_t columns = filled_columns().size();
    if (row.numbers > 0) return std::nullopt;
    Headings headings(row.fields.begin(), row.fields.end());
    if (names == columns) return headings;
    if (names + 1 != columns || names < format_.least_numbers) return std::nullopt;
    if (row.text.starts_with('"') && !headings[0].empty()) headings.emplace(headings.begin());
    return headings[0].empty() ? std::optional(headings) : std::nullopt;
  }

  /// A word for each column, of which we know one, and most others are no prose: `x1`, `v_r`.
  std::optional<Headings> names_in_comment(const Row& row) const {
    const Headings headings = cut_headings(row.text, sample_.separator);
    const auto is_symbol = [&](const std::string& word) {
      return format_.column_named(word) ||
             (!parse_number(word) && word.find_first_of("0123456789_") != std::string::npos);
    };
    const auto symbols = static_cast<std::size_t>(std::ranges::count_if(headings, is_symbol));
    const bool fits = headings.size() == sample_.width && known(headings) > 0;
    return fits && 2 * symbols > headings.size() ? std::optional(headings) : std::nullopt;
  }

  std::vector<std::size_t> filled_columns() const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < sample_.width; ++column) {
      if (layout_.columns[column].content != Content::nothing) columns.push_back(column);
    }
    return columns;
  }

  void name_columns(const Headings& headings, std::size_t first) {
    for (std::size_t i = 0; i < headings.size() && first + i < sample_.width; ++i) {
      layout_.columns[first + i].heading = headings[i];
    }
  }

  void take_users_headings() {
    layout_.header_line = layout_.first_line;
    if (format_.headings.size() < layout_.numeric_reach ||
        format_.headings.size() > sample_.width) {
      throw InputError(name_, layout_.first_line,
                       fmt::format("{} columns were named, but the table has {}",
                                   format_.headings.size(), sample_.width));
    }
    name_columns(format_.headings, 0);
  }

  void take_header(Headings headings) {
    if (const auto columns = filled_columns();
        headings.size() != sample_.width && filled(headings) == columns.size()) {
      std::erase(headings, "");
      for (std::size_t i = 0; i < columns.size(); ++i) {
        layout_.columns[columns[i]].heading = headings[i];
      }
      return;
    }
    const auto mismatch = [&](std::string_view remedy) {
      return InputError(name_, layout_.header_line,
                        fmt::format("the header names {} columns, but line {} has {}; {}",
                                    headings.size(), layout_.first_line, sample_.width, remedy));
    };
    if (headings.size() > sample_.width &&
        (sample_.separator == ' ' ||
         known({headings.begin() + sample_.width, headings.end()}) > 0)) {
      throw mismatch("give each column one name");
    }
    // Columns without a name are the last ones, unless the first holds labels, as R writes them.
    const bool doubtful = headings.size() < layout_.numeric_reach && known({headings[0]}) == 1;
    const bool labelled = doubtful && layout_.columns[0].content == Content::text;
    if (doubtful && !labelled && may_count_rows()) {
      throw mismatch("the first column may be row numbers, so name them all");
    }
    name_columns(headings, labelled ? 1 : 0);
  }

  /// Whether the first column could be ids: whole numbers that rise, or are negative.
  bool may_count_rows() const {
    double previous = -1;
    for (const Row& row : sample_.rows) {
      if (!is_sound(row)) continue;
      const double value = parse_number(row.fields[0]).value_or(previous + 1);
      if (value >= 0 && value <= previous) return false;
      previous = value;
    }
    return layout_.columns[0].content == Content::whole_numbers;
  }

  void refuse_other_order_in_prose(std::span<const Row> above) const {
    constexpr std::size_t beyond_chance = 5;
    std::vector<std::size_t> mentioned;
    for (const Row& row : above) {
      for (const std::string& word : words_of(row.text)) {
        const std::optional<std::size_t> column = format_.column_named(word);
        if (column && std::ranges::count(mentioned, *column) == 0) mentioned.push_back(*column);
      }
      if (mentioned.size() < beyond_chance || std::ranges::is_sorted(mentioned)) continue;
      throw InputError(name_, row.line,
                       "the text above the table may give the columns in an unusual order; add a "
                       "header with just their names");
    }
  }

  /// pandas heads columns that have no names with 0,1,2,...
  void refuse_numbered_header(const Row& row) const {
    if (!row.text.starts_with("0,1,2,3,4") && !row.text.starts_with(",0,1")) return;
    throw InputError(name_, row.line,
                     "this row may be data, or numbers for the columns; put a header in its place "
                     "or above it");
  }

  /// In a list that a program has printed, the first and last numbers would pass for labels.
  void refuse_brackets(const Row& row) const {
    const std::size_t start = row.fields[0].find_first_not_of("[({");
    if (start == 0 || start == std::string_view::npos) return;
    if (!parse_number(row.fields[0].substr(start))) return;
    throw InputError(name_, row.line, "this row is in brackets; remove them");
  }

  const std::string& name_;
  const TableFormat& format_;
  Sample sample_;
  TableLayout layout_;
};

}  // namespace

std::size_t numeric_reach(const Fields& fields) {
  std::size_t reach = fields.size();
  while (reach > 0 && !parse_number(fields[reach - 1])) --reach;
  return reach;
}

TableLayout find_layout(const std::string& name, std::string_view text, const TableFormat& format) {
  return Surveyor(name, text, format).survey();
}

}  // namespace orrery::io
