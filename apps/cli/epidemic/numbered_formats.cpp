// The formats that say how many people there are, and number them from 1.

#include <fmt/format.h>

#include <algorithm>

#include <orrery/io/input_error.hpp>
#include <orrery/io/table_syntax.hpp>

#include "cli/epidemic/formats.hpp"

namespace epidemic {
namespace {

using orrery::io::parse_id;
using orrery::io::plain_name;

// People who are in no row take memory that the size of the file does not account for.
constexpr std::uint64_t most_loners = std::uint64_t{1} << 28U;

/// Goes through the rows of a file, and collects the contacts that it is shown in them.
class Rows {
 public:
  /// `advice` ends every error.
  explicit Rows(const Text& text, std::string_view advice = "")
      : text_(text), advice_(advice), rows_(text.content, ' ') {}

  /// Passes over comments.
  bool next() {
    while (rows_.next()) {
      if (size() > 0) return true;
      ++comments_;
      last_comment_ = rows_.text();
    }
    return false;
  }

  std::size_t size() const { return rows_.fields().size(); }
  std::string_view operator[](std::size_t i) const { return i < size() ? rows_.fields()[i] : ""; }
  std::size_t line() const { return rows_.line(); }
  /// The line's number, if comments had none.
  std::size_t bare_line() const { return line() - comments_; }
  std::string_view last_comment() const { return last_comment_; }
  bool is_zero(std::size_t i) const { return orrery::io::parse_number((*this)[i]) == 0; }

  std::uint64_t count(std::size_t i, std::string_view what) const {
    if (const std::optional<std::uint64_t> number = parse_id((*this)[i])) return *number;
    fail(fmt::format("expected {}", what));
  }

  std::uint64_t people() const { return people_; }
  void expect_people(std::uint64_t people) {
    if (people == 0 || people > most_people) {
      fail(fmt::format("a network has 1 to {} people, not {}", most_people, people));
    }
    if (people > most_loners + text_.content.size()) {
      fail(fmt::format("more than {} of these {} people would have no contact", most_loners,
                       people));
    }
    people_ = people;
  }

  Rank person(std::size_t i) const {
    const std::uint64_t id = parse_id((*this)[i]).value_or(0);
    if (id >= 1 && id <= people_) return static_cast<Rank>(id - 1);
    if (i >= size()) fail("this row ends too soon");
    fail(fmt::format("'{}' is none of the people, who are 1 to {}", (*this)[i].substr(0, 60),
                     people_));
  }

  void join(Rank one, Rank other, bool is_contact = true) {
    if (is_contact) edges_.push_back({one, other});
  }
  Population finish() const {
    return {.network = connect(static_cast<Rank>(people_), edges_), .first_id = 1};
  }

  [[noreturn]] void fail(std::string_view cause) const { fail(line(), cause); }
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const {
    throw orrery::io::InputError(text_.name, std::max<std::size_t>(line, 1),
                                 fmt::format("{}{}", cause, advice_));
  }

 private:
  const Text& text_;
  std::string_view advice_;
  orrery::io::RowSplitter rows_;
  std::size_t comments_ = 0;
  std::string_view last_comment_;
  std::uint64_t people_ = 0;
  Edges edges_;
};

/// A vertex's line in a Pajek file has its number and then its label. With no count, they set it.
void read_pajek_vertex(Rows& rows, bool is_counted, std::vector<std::string>& labels) {
  if (!is_counted) rows.expect_people(rows.people() + 1);
  if (rows.person(0) == labels.size() && rows.size() > 1) labels.emplace_back(rows[1]);
}

}  // namespace

Population read_matrix_market(const Text& text) {
  Rows rows(text);
  orrery::io::RowSplitter banner(text.content, ' ');
  banner.next();
  const std::string kind = plain_name(banner.text());
  if (kind.find("array") != std::string::npos) {
    rows.fail(
        1,
        "only Matrix Market's coordinate format lists contacts; save the matrix as a sparse one");
  }

  bool has_row = rows.next();
  const std::size_t size_line = rows.line();
  // The Network Repository writes the size as the last comment.
  const bool size_is_comment = rows.size() == 2;
  orrery::io::RowSplitter comment(rows.last_comment(), ' ');
  comment.next();
  std::vector<std::uint64_t> size;
  for (std::size_t i = 0; i < 3; ++i) {
    const bool has_three = (size_is_comment ? comment.fields().size() : rows.size()) == 3;
    const std::optional<std::uint64_t> number =
        has_three ? parse_id(size_is_comment ? comment.fields()[i] : rows[i]) : std::nullopt;
    if (!number) rows.fail("expected the numbers of rows, columns and entries");
    size.push_back(*number);
  }
  if (size[0] != size[1]) {
    rows.fail(fmt::format("a contact network is a square matrix, not {} by {}", size[0], size[1]));
  }
  rows.expect_people(size[0]);

  const bool is_complex = kind.find("complex") != std::string::npos;
  std::uint64_t entries = 0;
  if (!size_is_comment) has_row = rows.next();
  for (; has_row; has_row = rows.next(), ++entries) {
    rows.join(rows.person(0), rows.person(1), !rows.is_zero(2) || (is_complex && !rows.is_zero(3)));
  }
  if (entries != size[2]) {
    rows.fail(size_line,
              fmt::format("{} entries are announced, but the file has {}", size[2], entries));
  }
  return rows.finish();
}

Population read_metis(const Text& text) {
  Rows rows(text, "; if this is no METIS graph, give its --format");
  rows.next();
  const std::size_t header_line = rows.line();
  const std::size_t above = rows.bare_line();
  const std::uint64_t edges = rows.count(1, "the numbers of vertices and edges");
  rows.expect_people(rows.count(0, "the numbers of vertices and edges"));
  // Its three digits tell of vertices' sizes, vertices' weights and edges' weights.
  const std::uint64_t code = rows.size() > 2 ? rows.count(2, "METIS's format code") : 0;
  const std::uint64_t weights = rows.size() > 3 ? rows.count(3, "a number of weights") : 1;
  const std::size_t first = (code / 100 % 10) + (code / 10 % 10 * weights);
  const std::size_t stride = code % 10 == 0 ? 1 : 2;

  std::uint64_t ends = 0;
  while (rows.next()) {
    const std::size_t person = rows.bare_line() - above - 1;  // An empty line is a person too.
    if (person >= rows.people()) rows.fail("there are more lines than vertices");
    for (std::size_t i = first; i < rows.size(); i += stride, ++ends) {
      rows.join(static_cast<Rank>(person), rows.person(i), stride == 1 || !rows.is_zero(i + 1));
    }
  }
  if (ends != 2 * edges) {
    rows.fail(header_line, fmt::format("{} edges are announced, but the file has {} ends of edges",
                                       edges, ends));
  }
  return rows.finish();
}

Population read_pajek(const Text& text) {
  Rows rows(text);
  std::vector<std::string> labels;
  std::string section;
  bool is_counted = false;
  Rank matrix_row = 0;
  while (rows.next()) {
    if (rows[0].starts_with('*')) {
      section = plain_name(rows[0]);
      matrix_row = 0;
      if (section == "partition" || section == "vector") break;
      if (section != "vertices") continue;
      if (rows.people() > 0) rows.fail("this is a second network; keep one in the file");
      is_counted = rows.size() > 1;
      if (is_counted) rows.expect_people(rows.count(1, "the number of vertices"));
    } else if (section == "vertices") {
      read_pajek_vertex(rows, is_counted, labels);
    } else if (section == "edges" || section == "arcs") {
      rows.join(rows.person(0), rows.person(1), !rows.is_zero(2));
    } else if (section == "edgeslist" || section == "arcslist") {
      for (std::size_t i = 1; i < rows.size(); ++i) rows.join(rows.person(0), rows.person(i));
    } else if (section == "matrix") {
      if (rows.size() != rows.people() || matrix_row == rows.people()) {
        rows.fail("expected a square matrix, with a row and a column for each vertex");
      }
      for (Rank other = 0; other < rows.size(); ++other) {
        rows.join(matrix_row, other, !rows.is_zero(other));
      }
      ++matrix_row;
    } else if (rows.people() > 0) {
      rows.fail(fmt::format("expected *Edges or *Arcs above this row, not *{}", section));
    }
  }
  if (rows.people() == 0) rows.fail("expected *Vertices, and their number");
  Population population = rows.finish();
  population.names = std::move(labels);
  population.drop_unsound_names(population.network.people);
  return population;
}

Population read_dimacs(const Text& text) {
  Rows rows(text);
  std::size_t problem_line = 0;
  std::uint64_t announced = 0;
  std::uint64_t found = 0;
  while (rows.next()) {
    if (rows[0] == "p" && problem_line == 0) {
      problem_line = rows.line();
      rows.expect_people(rows.count(2, "the number of vertices"));
      announced = rows.count(3, "the number of edges");
    } else if ((rows[0] == "e" || rows[0] == "a") && problem_line != 0) {
      rows.join(rows.person(1), rows.person(2), rows.size() != 4 || !rows.is_zero(3));
      ++found;
    } else if (rows[0] != "c" && rows[0] != "n") {
      rows.fail("expected one line that starts with p, and then some with e or a");
    }
  }
  if (problem_line == 0) rows.fail("expected a line that starts with p");
  // Some count each edge in both directions.
  if (found < announced && 2 * found != announced) {
    rows.fail(problem_line,
              fmt::format("{} edges are announced, but the file has {}", announced, found));
  }
  return rows.finish();
}

}  // namespace epidemic
