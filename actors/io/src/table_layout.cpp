#include "table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "table_sample.hpp"

namespace orrery::io {
namespace {

using Content = Column::Content;

constexpr std::size_t most_columns = 65'536;

class Survey {
 public:
  Survey(const std::string& name, std::string_view text, const TableFormat& format)
      : name_(name),
        text_(text),
        format_(format),
        sample_(Sample::of(text, format.least_numbers)) {}

  TableLayout layout() {
    if (sample_.width == 0) fail_for_lack_of_data();
    if (sample_.width > most_columns) {
      throw InputError(fmt::format("{}: there are more than {} columns", name_, most_columns));
    }
    layout_.separator = sample_.separator;
    describe_columns();

    auto first = first_sound_row();
    const std::span<const Row> above(sample_.rows.begin(), first);
    std::optional<Headings> header = find_header(above);
    first = std::find_if(sample_.rows.begin(), first, [&](auto& row) { return is_damaged(row); });
    if (first == sample_.rows.end()) fail_for_lack_of_data();
    layout_.first_line = first->line;

    if (header) {
      take_header(*header);
      take_units(above);
    } else if (format_.has_header.value_or(false)) {
      layout_.header_line = layout_.first_line++;
      if (first->numbers < first->fields.size())
        take_header(cut_headings(first->text, sample_.separator));
    } else {
      if (!format_.has_header) refuse_possible_header(*first);
      if (format_.headings.empty()) refuse_other_order_in_prose(above);
      refuse_brackets(*first);
    }
    if (!format_.headings.empty()) take_given_headings();
    return layout_;
  }

 private:
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const {
    throw InputError(name_, line, cause);
  }

  [[noreturn]] void fail_for_lack_of_data() const {
    const Row* shown = nullptr;
    for (const Row& row : sample_.rows) {
      if (!row.fields.empty() && (!shown || row.numbers >= shown->numbers)) shown = &row;
    }
    if (shown == nullptr) throw InputError(name_ + ": the file holds no rows");
    if (sample_.width > 0) fail(shown->line, "there are no rows below the header");
    const std::size_t least = format_.least_numbers;
    fail(shown->line,
         fmt::format("expected rows of at least {} {}, but found '{}'", least == 0 ? 2 : least,
                     least == 0 ? "fields" : "numbers", shown->text.substr(0, 100)));
  }

  void describe_columns() {
    for (std::size_t column = 0; column < sample_.width; ++column) {
      const Content content = sample_.content_of(column);
      layout_.columns.push_back({.content = content});
      if (content != Content::nothing) used_.push_back(column);
      if (content > Content::text) layout_.numeric_reach = column + 1;
    }
  }

  bool starts_with_text() const { return layout_.columns[0].content == Content::text; }

  std::size_t known(const auto& headings) const {
    return std::ranges::count_if(
        headings, [&](auto& heading) { return format_.meaning_of(heading).has_value(); });
  }

  bool known_come_first(const Headings& headings) const {
    const std::size_t count = known(headings);
    return known(std::span(headings).first(count)) == count;
  }

  /// Where a column holds numbers, a row without any is a header or a title. Among names, only
  /// words that we know mark one; single letters are too common as names.
  std::vector<Row>::const_iterator first_sound_row() const {
    const bool may_have_header = format_.has_header.value_or(true);
    auto start = sample_.rows.begin();
    if (may_have_header && layout_.numeric_reach == 0) {
      const auto header = std::ranges::find_if(sample_.rows, [&](const Row& row) {
        return known(row.fields) >= 2 && (row.fields[0].size() > 1 || row.fields[1].size() > 1);
      });
      if (header != sample_.rows.end() && heads_names(*header)) start = header + 1;
    }
    return std::find_if(start, sample_.rows.end(), [&](const Row& row) {
      return sample_.fits(row) &&
             (row.numbers > 0 || layout_.numeric_reach == 0 || !may_have_header);
    });
  }

  /// Words that we know, such as `user1,user2`, can be somebody's names too.
  bool heads_names(const Row& row) const {
    const auto has_recurring = [&](const Row& any) {
      return recurs(any.fields[0], any) || recurs(any.fields[1], any);
    };
    const Row* above = nullptr;
    for (const Row& other : sample_.rows) {
      if (other.line < row.line && sample_.fits(other)) above = &other;
    }
    const bool is_repeated = has_recurring(row);
    if (!format_.has_header && (is_repeated || above != nullptr)) refuse_as_either(row, "a header");
    return !is_repeated && (above == nullptr || !has_recurring(*above));
  }

  /// Whether a row above the first sound one is data, to be reported, rather than a title or units.
  bool is_damaged(const Row& row) const {
    if (row.fields.empty() || row.line <= layout_.header_line) return false;
    if (layout_.header_line != 0 && row.numbers > 0) return true;
    const WordCount count(row.text);
    if (count.numbers >= 2 && 2 * count.numbers > count.words) return true;
    if (starts_with_text() &&
        (sample_.fits(row) || (format_.least_numbers == 0 && recurs(row.fields[0], row))))
      return true;
    return row.numbers > 0 && row.fields.size() == sample_.width &&
           filled(row.fields) + 1 >= sample_.width;
  }

  /// Whether a line merely mentions some names, as `# x y z in AU` does.
  bool is_prose(const Row& row, const Headings& headings) const {
    const bool is_comment = row.fields.empty();
    const std::size_t names = known(headings);
    const bool has_one_each = headings.size() == sample_.width || filled(headings) == used_.size();
    if (has_one_each && (!is_comment || names > 2)) return false;
    if (2 * names <= filled(headings)) return names < 5 || !known_come_first(headings);
    const bool explains = std::ranges::count(headings, "in") != 0;
    return is_comment && (names < format_.least_numbers || explains);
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
      if (known(best) < most) continue;
      // Tabs that only line the names up.
      const bool is_padded = sample_.separator == '\t' && used_.size() == sample_.width &&
                             best.size() > sample_.width && !best[0].empty();
      if (is_padded) std::erase(best, "");
      if (is_prose(row, best)) continue;
      most = known(best);
      header = std::move(best);
      layout_.header_line = row.line;
    }
    for (auto row = above.rbegin(); !header && row != above.rend(); ++row) {
      header = unknown_names_in(*row);
      if (header) layout_.header_line = row->line;
      if (!row->fields.empty()) break;
    }
    return header;
  }

  /// A word for each column, or for each but the row labels of pandas and R. In a comment, one has
  /// to be known.
  std::optional<Headings> unknown_names_in(const Row& row) const {
    Headings headings = cut_headings(row.text, sample_.separator);
    const std::size_t names = filled(headings);
    if (names == 0 || row.numbers > 0) return std::nullopt;
    if (row.fields.empty()) {
      if (names == sample_.width && known(headings) > 0) return headings;
      return std::nullopt;
    }
    const bool has_labels = names > 1 && (headings[0].empty() || row.text.starts_with('"'));
    const bool names_all = names == used_.size() || (has_labels && names + 1 == used_.size());
    if (names_all && !(starts_with_text() && recurs(headings[0], row))) return headings;
    return std::nullopt;
  }

  /// The column that each heading stands above.
  std::vector<std::size_t> places_of(Headings& headings) const {
    if (headings.size() != sample_.width && filled(headings) == used_.size()) {
      std::erase(headings, "");
      return used_;
    }
    const auto refuse = [&](std::string_view remedy) {
      if (!format_.headings.empty()) return;
      fail(layout_.header_line,
           fmt::format("the header names {} columns, but line {} has {}; {}", headings.size(),
                       layout_.first_line, sample_.width, remedy));
    };
    if (headings.size() > sample_.width) {
      // Names to spare have to be the last. Between spaces, a name of two words would shift the
      // rest.
      const bool may_be_shifted = sample_.separator == ' ' && !known_come_first(headings);
      if (may_be_shifted || known(std::span(headings).subspan(sample_.width)) > 0) {
        refuse("give each column one name");
      }
      headings.resize(sample_.width);
    }
    // Columns without a name are the last ones, unless the first holds labels, as R writes them.
    std::size_t first = 0;
    if (headings.size() < layout_.numeric_reach && filled(headings) > 0 && !headings[0].empty()) {
      const bool is_from_r = header_text().starts_with('"') && headings.size() + 1 == sample_.width;
      if (is_from_r || (starts_with_text() && format_.least_numbers > 0)) {
        first = 1;
      } else if (may_count_rows()) {
        refuse("the first column may be row numbers, so name them all");
      }
    }
    std::vector<std::size_t> places(headings.size());
    for (std::size_t& place : places) place = first++;
    return places;
  }

  std::string_view header_text() const {
    return std::ranges::find(sample_.rows, layout_.header_line, &Row::line)->text;
  }

  void take_header(Headings headings) {
    const std::vector<std::size_t> places = places_of(headings);
    for (std::size_t i = 0; i < places.size(); ++i) {
      layout_.columns[places[i]].heading = headings[i];
      layout_.columns[places[i]].unit = format_.unit_in(headings[i]);
    }
  }

  /// From a row of text between the header and the data.
  void take_units(std::span<const Row> above) {
    for (const Row& row : above) {
      if (row.line <= layout_.header_line || row.line >= layout_.first_line) continue;
      const Headings units = cut_headings(row.text, sample_.separator);
      const auto is_bracketed = [](auto& unit) { return unit.find_first_of("([") == 0; };
      if (row.fields.empty() && !std::ranges::all_of(units, is_bracketed)) continue;
      if (filled(units) < (sample_.separator == ' ' ? sample_.width : 2)) continue;
      for (std::size_t i = 0; i < std::min(units.size(), sample_.width); ++i) {
        const bool is_rule = units[i].find_first_not_of("-=_") == std::string::npos;
        if (layout_.columns[i].unit.empty() && !is_rule) {
          layout_.columns[i].unit =
              format_.unit_in(is_bracketed(units[i]) ? units[i] : '(' + units[i]);
        }
      }
    }
  }

  void take_given_headings() {
    const Headings& given = format_.headings;
    if (given.size() > sample_.width) {
      fail(layout_.first_line,
           fmt::format("{} columns were named, but the table has {}", given.size(), sample_.width));
    }
    for (Column& column : layout_.columns) column.heading.clear();
    for (std::size_t i = 0; i < given.size(); ++i) {
      Column& column = layout_.columns[i];
      column.heading = given[i];
      if (!format_.unit_in(given[i]).empty()) column.unit = format_.unit_in(given[i]);
    }
  }

  /// Whether the first column could be ids: whole numbers that rise, or are negative.
  bool may_count_rows() const {
    double previous = -1;
    for (const Row& row : sample_.rows) {
      if (row.line < layout_.first_line || !sample_.fits(row)) continue;
      const double value = parse_number(row.fields[0]).value_or(0.5);
      if (value != std::floor(value) || (value >= 0 && value <= previous)) return false;
      previous = value;
    }
    return true;
  }

  /// Whether a later row has `field` in it too.
  bool recurs(std::string_view field, const Row& row) const {
    for (RowSplitter rows(text_, sample_.separator); rows.next();) {
      if (rows.line() > row.line && std::ranges::count(rows.fields(), field) != 0) return true;
    }
    return false;
  }

  [[noreturn]] void refuse_as_either(const Row& row, std::string_view other) const {
    fail(row.line, fmt::format("'{}' may be a row of data, or {}; {}", row.text.substr(0, 60),
                               other, format_.header_advice));
  }

  void refuse_possible_header(const Row& row) const {
    if (row.fields.size() < 2) return;
    const std::size_t labels = row.fields[0].empty() ? 1 : 0;
    bool counts_up = sample_.separator == ',' || sample_.separator == ';' || sample_.width > 3;
    for (std::size_t i = labels; i < row.fields.size(); ++i) {
      counts_up = counts_up && row.fields[i] == std::to_string(i - labels);
    }
    // An edge between people 0 and 1 is common, but then both meet others too.
    if (counts_up && (labels == 1 || sample_.width > 3 || !recurs("0", row) || !recurs("1", row))) {
      refuse_as_either(row, "the header that pandas gives to columns without names");
    }
    if (layout_.numeric_reach == 0 && !recurs(row.fields[0], row) && !recurs(row.fields[1], row)) {
      refuse_as_either(row, "a header");
    }
  }

  void refuse_other_order_in_prose(std::span<const Row> above) const {
    constexpr std::size_t beyond_chance = 5;
    std::vector<std::size_t> mentioned;
    for (const Row& row : above) {
      for (const std::string& word : words_of(row.text)) {
        const std::optional<std::size_t> meaning = format_.meaning_of(word);
        if (meaning && std::ranges::count(mentioned, *meaning) == 0) mentioned.push_back(*meaning);
      }
      if (mentioned.size() < beyond_chance || std::ranges::is_sorted(mentioned)) continue;
      fail(row.line,
           "the text above the table may give the columns in an unusual order; add a header with "
           "just their names");
    }
  }

  /// In a list that a program has printed, the first and last numbers would pass for names.
  void refuse_brackets(const Row& row) const {
    const std::size_t start = row.fields[0].find_first_not_of("[({");
    if (start == 0 || start == std::string_view::npos) return;
    if (row.text.find_last_of("])}") + 2 < row.text.size()) return;
    fail(row.line, "this row is in brackets; remove them");
  }

  const std::string& name_;
  std::string_view text_;
  const TableFormat& format_;
  const Sample sample_;
  TableLayout layout_;
  std::vector<std::size_t> used_;  // The columns that are not empty.
};

}  // namespace

TableLayout find_layout(const std::string& name, std::string_view text, const TableFormat& format) {
  return Survey(name, text, format).layout();
}

}  // namespace orrery::io
