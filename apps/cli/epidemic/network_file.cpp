// Reads contact networks: edge lists, and Matrix Market's coordinate format.

#include <fmt/core.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <sstream>
#include <string>
#include <utility>

#include "cli/command.hpp"
#include "cli/epidemic/network.hpp"
#include <orrery/io/input_error.hpp>
#include <orrery/io/table.hpp>

namespace epidemic {
namespace {

using orrery::io::InputError;
using orrery::io::Table;

constexpr std::uint64_t most_people = UINT32_MAX - 1;
// People who are in no row take memory that the size of the file does not account for.
constexpr std::uint64_t most_loners = std::uint64_t{1} << 28U;

orrery::io::TableFormat edge_list_format() {
  return {.columns = {{"source", "from", "src", "fromnodeid", "fromnode", "fromid", "sourceid",
                       "node1", "id1", "person1", "u", "i", "a"},
                      {"target", "to", "dst", "tonodeid", "tonode", "toid", "targetid", "node2",
                       "id2", "person2", "v", "j", "b", "destination"},
                      {"weight", "w", "count", "duration", "time", "timestamp", "t", "index"}},
          .least_numbers = 2};
}

/// The two columns that a header names; or else the only two that can be meant; or, with no header,
/// the first two.
std::array<std::size_t, 2> id_columns(const Table& table) {
  const std::optional<std::size_t> source = table.find(0);
  const std::optional<std::size_t> target = table.find(1);
  if (source && target) return {*source, *target};

  using Content = orrery::io::TableLayout::Content;
  const orrery::io::TableLayout& layout = table.layout();
  const bool headed = layout.header_line != 0;
  const orrery::io::TableFormat format = edge_list_format();
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const orrery::io::TableLayout::Column& column = layout.columns[i];
    if (column.content == Content::nothing) continue;
    if (!headed || layout.columns.size() == 2 ||
        (column.content == Content::whole_numbers && !column.heading.empty() &&
         format.column_named(column.heading) != 2U)) {
      candidates.push_back(i);
    }
  }
  if (headed && candidates.size() != 2) {
    table.fail(layout.header_line,
               "cannot tell which two columns hold the people; head them 'source' and 'target'");
  }
  if (candidates.size() > 2) {
    cli::warn(fmt::format("no header names the {} columns, so the first two are taken for people",
                          candidates.size()));
  }
  return {candidates.at(0), candidates.at(1)};
}

/// Reads the edges, with their people numbered in the order in which they first appear. Gives the
/// id for each number.
std::vector<std::uint64_t> read_edges(Table table, Edges& edges) {
  const std::array<std::size_t, 2> columns = id_columns(table);
  std::vector<std::uint64_t> ids;
  boost::unordered_flat_map<std::uint64_t, Rank> numbers;
  const auto number_in = [&](std::size_t column) {
    const auto [entry, is_new] =
        numbers.try_emplace(table.id(column), static_cast<Rank>(ids.size()));
    if (is_new) ids.push_back(entry->first);
    if (ids.size() > most_people) {
      table.fail(table.line(), fmt::format("there are more than {} people", most_people));
    }
    return entry->second;
  };
  while (table.next()) edges.push_back({number_in(columns[0]), number_in(columns[1])});
  return ids;
}

/// Many lists start with their numbers of people and of edges, which look like one more edge.
void warn_of_counts(const std::string& name, const std::vector<std::uint64_t>& ids,
                    const Edges& edges) {
  if (edges.size() < 2) return;
  const std::uint64_t people = ids[edges.front().one];
  const std::uint64_t rows = ids[edges.front().other];
  const auto is_within = [&](Edge edge) {
    return std::max(ids[edge.one], ids[edge.other]) <= people;
  };
  if (rows != edges.size() - 1 || !std::all_of(edges.begin() + 1, edges.end(), is_within)) return;
  cli::warn(fmt::format(
      "{}: the first row is taken for an edge; remove it if it counts {} people and {} edges", name,
      people, rows));
}

Population read_edge_list(const std::string& name, std::string text) {
  Edges edges;
  std::vector<std::uint64_t> ids =
      read_edges(Table(name, std::move(text), edge_list_format()), edges);
  warn_of_counts(name, ids, edges);

  std::vector<Rank> by_id(ids.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::sort(by_id, {}, [&](Rank number) { return ids[number]; });
  std::vector<Rank> ranks(ids.size());
  for (Rank rank = 0; rank < ranks.size(); ++rank) ranks[by_id[rank]] = rank;
  for (Edge& edge : edges) edge = {ranks[edge.one], ranks[edge.other]};
  std::ranges::sort(ids);
  return {.network = connect(static_cast<Rank>(ranks.size()), edges), .ids = std::move(ids)};
}

/// What follows `%%MatrixMarket` on the first line, in lower case, if the text starts so.
std::optional<std::string> banner_of(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("\xef\xbb\xbf \t\r\n"), text.size()));
  std::string line(text.substr(0, std::min<std::size_t>(text.find_first_of("\r\n"), 200)));
  for (char& letter : line) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  constexpr std::string_view mark = "%matrixmarket";
  const std::size_t at = line.find(mark);
  if (at > 1) return std::nullopt;
  return line.substr(at + mark.size());
}

bool is_not_line_end(char letter) { return letter != '\n' && letter != '\r'; }

bool is_whole_number(std::string_view field) {
  return field.find_first_not_of("0123456789") == std::string_view::npos;
}

struct MatrixSize {
  std::uint64_t order = 0;
  std::uint64_t entries = 0;
  std::size_t line = 0;
};

/// Reads the first row that is no comment, and blanks all up to its end, so that a table is left
/// whose lines keep their numbers.
MatrixSize take_size(const std::string& name, std::string& text) {
  std::replace_if(text.begin(), std::ranges::find(text, '%'), is_not_line_end, ' ');
  orrery::io::RowSplitter rows(text, ' ');
  while (rows.next() && rows.fields().empty()) {
  }
  std::istringstream row{std::string(rows.text())};
  MatrixSize size{.line = rows.line()};
  std::uint64_t columns = 0;
  if (rows.fields().size() != 3 || !(row >> size.order >> columns >> size.entries) ||
      !std::ranges::all_of(rows.fields(), is_whole_number)) {
    throw InputError(name, size.line, "expected the numbers of rows, columns and entries");
  }
  if (size.order != columns || size.order == 0 || size.order > most_people) {
    throw InputError(
        name, size.line,
        fmt::format("a contact network is a square matrix of order 1 to {}, not {} by {}",
                    most_people, size.order, columns));
  }
  if (size.order > most_loners && (size.order - most_loners) / 2 > size.entries) {
    throw InputError(name, size.line,
                     fmt::format("more than {} of these {} people would have no contact",
                                 most_loners, size.order));
  }
  const std::ptrdiff_t end = rows.text().data() + rows.text().size() - text.data();
  std::replace_if(text.begin(), text.begin() + end, is_not_line_end, ' ');
  return size;
}

Population read_matrix(const std::string& name, std::string text, const std::string& banner) {
  if (banner.find("coordinate") == std::string::npos) {
    throw InputError(
        name, 1,
        "only Matrix Market's coordinate format lists contacts; save the matrix as a sparse one");
  }
  const MatrixSize size = take_size(name, text);
  Edges edges;
  if (text.find_first_not_of(" \t\r\n") != std::string::npos) {
    Table table(name, std::move(text), {.least_numbers = 2});
    const auto rank_in = [&](std::size_t column) {
      const std::uint64_t id = table.id(column);
      if (id >= 1 && id <= size.order) return static_cast<Rank>(id - 1);
      table.fail(table.line(),
                 fmt::format("{} is outside the matrix, whose rows are 1 to {}", id, size.order));
    };
    while (table.next()) edges.push_back({rank_in(0), rank_in(1)});
  }
  if (edges.size() != size.entries) {
    throw InputError(
        name, size.line,
        fmt::format("{} entries are announced, but the file has {}", size.entries, edges.size()));
  }
  return {.network = connect(static_cast<Rank>(size.order), edges), .first_id = 1};
}

}  // namespace

Population read_population(const std::filesystem::path& path) {
  std::string text = orrery::io::read_text(path);
  if (const std::optional<std::string> banner = banner_of(text)) {
    return read_matrix(path.string(), std::move(text), *banner);
  }
  return read_edge_list(path.string(), std::move(text));
}

}  // namespace epidemic
