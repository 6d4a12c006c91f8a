// Networks that are tables: a contact a row, a person and their contacts a row, or a matrix.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <orrery/io/table.hpp>

#include "cli/epidemic/formats.hpp"

namespace epidemic {
namespace {

using orrery::io::Column;
using orrery::io::InputError;
using orrery::io::RowSplitter;
using orrery::io::Table;
using Content = Column::Content;

constexpr std::string_view header_advice = "give --header no or --header yes";

orrery::io::TableFormat edge_list_format(const Reading& reading) {
  orrery::io::TableFormat format{
      .names = {{"source", "from", "src", "fromnodeid", "fromnode", "fromid", "sourceid", "u", "i",
                 "a"},
                {"target", "to", "dst", "tonodeid", "tonode", "toid", "targetid", "v", "j", "b",
                 "destination"},
                {"weight", "w"},
                {"count"},
                {"duration"},
                {"time", "timestamp", "timestep", "t"},
                {"index"}},
      .unit_words = {"s", "sec", "min", "h", "d", "day", "days"},
      .least_numbers = 0,
      .headings = orrery::io::split_names(reading.columns),
      .has_header = reading.has_header,
      .header_advice = std::string(header_advice),
      .width_advice =
          "if a row lists all of one person's contacts, give --format adjacency-list, or --format "
          "metis; if the first row holds counts, give --header yes"};
  for (const std::string stem : {"node", "id", "person", "user", "vertex"}) {
    format.names[0].insert(format.names[0].end(), {stem + "1", stem + "a", stem + "1id"});
    format.names[1].insert(format.names[1].end(), {stem + "2", stem + "b", stem + "2id"});
  }
  return format;
}

struct Roles {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// A column of numbers that has no name, and so is a weight or a time.
  std::optional<std::size_t> doubtful;

  std::string text() const {
    std::vector<std::string_view> names(std::max({source, target, weight.value_or(0)}) + 1, "_");
    names[source] = "source";
    names[target] = "target";
    if (weight) names[*weight] = "weight";
    return fmt::format("{}", fmt::join(names, ","));
  }
};

std::optional<std::size_t> weight_in(const Table& table) {
  for (const char* name : {"weight", "count", "duration"}) {
    if (const std::optional<std::size_t> column = table.find(name)) return column;
  }
  return std::nullopt;
}

bool is_square(const Table& table, std::size_t rows) {
  const std::size_t width = table.columns().size();
  return width > 2 && rows + 1 >= width && rows <= width + 1 &&
         table.layout().numeric_reach == width;
}

/// Going through the rows first reports those of another width, which say more.
[[noreturn]] void refuse_columns(Table& table, const std::vector<Roles>& readings,
                                 std::size_t rows = 0) {
  while (table.next()) ++rows;
  const std::size_t width = table.columns().size();
  const std::size_t line = table.layout().top_line();
  const std::string first = readings.empty() ? "source,target" : readings[0].text();
  const std::string second = readings.size() < 2 ? "_,source,target" : readings[1].text();
  const std::string choice = fmt::format(
      "give --columns {} or --columns {}, with _ for each column to skip", first, second);
  if (is_square(table, rows)) {
    table.fail(line, fmt::format("these {} rows of {} may be an adjacency matrix; if so, give "
                                 "--format matrix, and if they are contacts, {}",
                                 rows, width, choice));
  }
  table.fail(line, fmt::format("cannot tell which two of the {} columns hold the people; {}; or, "
                               "for an adjacency matrix or list, --format",
                               width, choice));
}

/// Headings such as A and B, or node1 and node2, also stand above the columns of a matrix.
bool may_be_labels(const Table& table, const Roles& roles, std::size_t rows) {
  const auto is_named = [](const Column& column) { return !column.heading.empty(); };
  if (std::cmp_less(std::ranges::count_if(table.columns(), is_named), rows)) return false;
  const std::string& one = table.columns()[roles.source].heading;
  const std::string& other = table.columns()[roles.target].heading;
  return !one.empty() && other.starts_with(one.substr(0, one.size() - 1)) && !roles.weight &&
         !table.find("time");
}

/// The two columns that are left beside those whose headings rule them out.
Roles roles_by_elimination(Table& table, std::vector<std::size_t> left) {
  std::erase_if(left, [&](std::size_t i) { return table.columns()[i].heading.empty(); });
  for (const char* name : {"weight", "count", "duration", "time", "index"}) {
    if (const std::optional<std::size_t> column = table.find(name)) std::erase(left, *column);
  }
  if (left.size() != 2) refuse_columns(table, {});
  return {left[0], left[1], weight_in(table)};
}

/// The only two neighbours that both hold whole numbers, or both names.
Roles roles_by_content(Table& table, const std::vector<std::size_t>& used) {
  const auto content = [&](std::size_t i) { return table.columns()[used[i]].content; };
  std::vector<Roles> readings;
  for (std::size_t i = 0; i + 1 < used.size(); ++i) {
    if (content(i) != content(i + 1) || content(i) == Content::numbers) continue;
    readings.push_back({used[i], used[i + 1]});
    if (i + 2 < used.size() && content(i + 2) > Content::text)
      readings.back().doubtful = used[i + 2];
  }
  if (readings.size() != 1) refuse_columns(table, readings);
  return readings[0];
}

Roles roles_in(Table& table, const Reading& reading, bool is_from_konect) {
  const std::optional<std::size_t> source = table.find("source");
  const std::optional<std::size_t> target = table.find("target");
  if (source && target) return {*source, *target, weight_in(table)};
  if (!reading.columns.empty()) {
    throw InputError(fmt::format(
        "--columns {}: expected the columns in order, with source and target among them, such as "
        "_,source,target,weight",
        reading.columns));
  }
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (table.columns()[i].content != Content::nothing) used.push_back(i);
  }
  if (used.size() == 2 && !weight_in(table) && !table.find("time")) return {used[0], used[1]};
  if (is_from_konect && used.size() > 2) return {used[0], used[1], used[2]};
  const bool is_named =
      !std::ranges::all_of(table.columns(), &std::string::empty, &Column::heading);
  return is_named ? roles_by_elimination(table, used) : roles_by_content(table, used);
}

/// Many lists start with their numbers of people and of edges, which look like one more edge.
class CountsCheck {
 public:
  void see(std::uint64_t one, std::uint64_t other) {
    if (rows_++ == 0) {
      people_ = one;
      edges_ = other;
    } else {
      greatest_ = std::max({greatest_, one, other});
    }
  }

  void refuse_counts(const Table& table) const {
    const std::uint64_t below = rows_ - 1;
    if (rows_ < 3 || (below != edges_ && below != 2 * edges_) || greatest_ > people_) return;
    table.fail(table.layout().first_line,
               fmt::format("this row may be a contact, or count {} people and {} contacts; {}",
                           people_, edges_, header_advice));
  }

 private:
  std::uint64_t rows_ = 0;
  std::uint64_t people_ = 0;
  std::uint64_t edges_ = 0;
  std::uint64_t greatest_ = 0;
};

/// Below a gap, a note with a comma in it looks like a contact between two strangers.
class NoteCheck {
 public:
  void see(std::size_t line, Edge edge) {
    const bool follows_gap = last_line_ != 0 && line > last_line_ + 1;
    if (std::min(edge.one, edge.other) < people_) {
      doubtful_line_ = 0;
    } else if (follows_gap && !followed_gap_ && doubtful_line_ == 0) {
      doubtful_line_ = line;
    }
    people_ = std::max({people_, edge.one + 1, edge.other + 1});
    last_line_ = line;
    followed_gap_ = follows_gap;
  }

  void refuse_note(const Table& table) const {
    if (doubtful_line_ == 0) return;
    table.fail(doubtful_line_,
               "this may be a note, or a contact between two people who are in no other; put a # "
               "and a space before it, or remove the gap above it");
  }

 private:
  Rank people_ = 0;
  std::size_t last_line_ = 0;
  std::size_t doubtful_line_ = 0;
  bool followed_gap_ = false;  // Some files have one above every row.
};

std::uint64_t id_in(const Table& table, std::size_t column) {
  if (const std::optional<std::uint64_t> id = orrery::io::parse_id(table.field(column))) return *id;
  table.fail_at(column, "is not a whole number from 0 to 2^64 - 1; if ids are names, give --names");
}

std::string name_in(const Table& table, std::size_t column) {
  constexpr std::string_view gaps[] = {"", "NA", "N/A", "#N/A", "NaN", "NULL"};
  if (std::ranges::count(gaps, table.field(column)) != 0) {
    table.fail_at(column, "stands for a missing value; remove the row");
  }
  const std::string_view row = table.row();
  const std::size_t end = &table.field(column).back() + 1 - &row.front();
  const std::size_t next = row.find_first_not_of(' ', end);
  if (table.layout().separator != ' ' && next != std::string_view::npos && row[next] == '#') {
    table.fail_at(column,
                  "is followed by a # that may be part of the name, or start a comment; "
                  "put the name in quotes");
  }
  return table.text(column);
}

/// NetworkX ends a row with a dictionary, such as {'weight': 2}.
bool has_zero_in_dictionary(std::string_view row) {
  constexpr std::string_view key = "'weight': ";
  const std::size_t at = row.ends_with('}') ? row.find(key) : std::string_view::npos;
  if (at == std::string_view::npos) return false;
  std::string_view value = row.substr(at + key.size());
  if (value.starts_with("np.")) value.remove_prefix(value.find('(') + 1);
  return orrery::io::parse_number(value.substr(0, value.find_first_of(",)}"))) == 0;
}

bool is_contact(const Table& table, const Roles& roles) {
  const auto is_zero = [&](std::size_t i) { return orrery::io::parse_number(table.field(i)) == 0; };
  if (roles.doubtful && is_zero(*roles.doubtful)) {
    Roles weighted = roles;
    weighted.weight = roles.doubtful;
    table.fail_at(*roles.doubtful,
                  fmt::format("may be a weight, which means no contact, or something else; give "
                              "--columns {} or --columns {}",
                              weighted.text(), roles.text()));
  }
  return roles.weight ? !is_zero(*roles.weight) : !has_zero_in_dictionary(table.row());
}

/// The first word of the comment that KONECT's files start with: sym, asym or bip.
std::string konect_kind(std::string_view text) {
  RowSplitter rows(text, ' ');
  if (!text.starts_with('%') || !rows.next()) return "";
  const std::vector<std::string> words = orrery::io::words_of(rows.text());
  const bool is_kind =
      !words.empty() && (words[0] == "sym" || words[0] == "asym" || words[0] == "bip");
  return is_kind ? words[0] : "";
}

}  // namespace

NetworkFile read_edge_list(Text text, const Reading& reading) {
  const std::string kind = konect_kind(text.content);
  Table table(text.name, std::move(text.content), edge_list_format(reading));
  const Roles roles = roles_in(table, reading, !kind.empty());
  const bool has_names = reading.has_names ||
                         table.columns()[roles.source].content == Content::text ||
                         table.columns()[roles.target].content == Content::text;
  // A bipartite file numbers each of its columns from 1.
  const std::string left = kind == "bip" ? "left " : "";
  const std::string right = kind == "bip" ? "right " : "";

  ContactList contacts(text.name);
  CountsCheck counts;
  NoteCheck notes;
  std::size_t rows = 0;
  for (; table.next(); ++rows) {
    Edge edge;
    if (!reading.has_names && table.field(roles.source).ends_with(':')) {
      table.fail_at(roles.source,
                    "may head a list of contacts; give --format adjacency-list, or --names");
    }
    if (has_names || kind == "bip") {
      edge = {contacts.person(left + name_in(table, roles.source)),
              contacts.person(right + name_in(table, roles.target))};
      if (has_names) notes.see(table.line(), edge);
    } else {
      const std::uint64_t one = id_in(table, roles.source);
      const std::uint64_t other = id_in(table, roles.target);
      counts.see(one, other);
      edge = {contacts.person(one), contacts.person(other)};
    }
    if (is_contact(table, roles)) contacts.join(edge.one, edge.other);
  }
  if (reading.columns.empty() && is_square(table, rows) && may_be_labels(table, roles, rows)) {
    refuse_columns(table, {}, rows);
  }
  notes.refuse_note(table);
  if (!reading.has_header && table.layout().header_line == 0 && kind.empty()) {
    counts.refuse_counts(table);
  }
  return {.population = contacts.finish(), .columns = roles.text()};
}

Population read_adjacency_list(Text text, const Reading& reading) {
  char separator = ' ';
  for (RowSplitter rows(text.content, ' '); separator == ' ' && rows.next();) {
    const std::size_t mark = rows.text().find_first_of(",;\t");
    if (!rows.fields().empty() && mark != std::string_view::npos) separator = rows.text()[mark];
  }
  // Some write `1: 2, 3`.
  for (std::size_t at = 0; (at = text.content.find(": ", at)) != std::string::npos;) {
    text.content[at] = separator;
  }

  ContactList contacts(text.name);
  std::optional<bool> has_names;
  bool skips_row = reading.has_header.value_or(false);
  for (RowSplitter rows(text.content, separator); rows.next();) {
    if (rows.fields().empty() || std::exchange(skips_row, false)) continue;
    std::optional<Rank> person;
    for (std::string_view field : rows.fields()) {
      if (field.ends_with(':')) field.remove_suffix(1);
      if (field.empty()) continue;
      const std::optional<std::uint64_t> id = orrery::io::parse_id(field);
      if (!has_names) has_names = reading.has_names || !id;
      if (!reading.has_names && *has_names == id.has_value()) {
        throw InputError(text.name, rows.line(),
                         fmt::format("with '{}', some ids are numbers and some are not; give "
                                     "--names, or --header yes if the first row is one",
                                     field.substr(0, 60)));
      }
      const Rank other = *has_names ? contacts.person(std::string(field)) : contacts.person(*id);
      if (!person) person = other;
      contacts.join(*person, other);
    }
  }
  return contacts.finish();
}

Population read_adjacency_matrix(Text text, const Reading& reading) {
  // Above a column of labels the corner is empty, and so the first row is a header.
  const bool has_corner = text.content.find_first_of(",;") == 0 || text.content.starts_with("\"\"");
  Table table(text.name, std::move(text.content),
              {.has_header = has_corner ? true : reading.has_header,
               .header_advice = std::string(header_advice)});
  const std::size_t width = table.layout().numeric_reach;
  const std::size_t first = has_corner || table.columns()[0].content == Content::text ? 1 : 0;
  const auto people = static_cast<Rank>(std::max(width, first) - first);

  Population population{.first_id = 1};
  Edges edges;
  Rank row = 0;
  for (; table.next(); ++row) {
    if (first == 1) population.names.push_back(table.text(0));
    for (Rank other = 0; other < people; ++other) {
      if (table.number(first + other) != 0) edges.push_back({row, other});
    }
  }
  if (row != people || people == 0) {
    table.fail(table.layout().first_line,
               fmt::format("a contact network is a square matrix, not {} by {}", row, people));
  }
  for (std::size_t i = first; table.layout().header_line != 0 && i < width; ++i) {
    const std::string& heading = table.columns()[i].heading;
    if (first == 0 && !heading.empty()) population.names.push_back(heading);
  }
  population.drop_unsound_names(people);
  population.network = connect(people, edges);
  return population;
}

}  // namespace epidemic
