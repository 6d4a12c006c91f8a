// Finds out what format a network is in.

#include "cli/epidemic/network_file.hpp"

#include <fmt/format.h>
#include <boost/locale/utf.hpp>

#include <algorithm>

#include <orrery/io/table.hpp>

#include "cli/command.hpp"
#include "cli/epidemic/formats.hpp"

namespace epidemic {
namespace {

using orrery::io::InputError;
using orrery::io::RowSplitter;

/// Their lines could pass for pairs of names.
void refuse_foreign_format(const Text& text, std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> formats[] = {
      {"<?xml", "XML"},        {"<graphml", "GraphML"}, {"<gexf", "GEXF"},
      {"graph [", "GML"},      {"graph\n[", "GML"},     {"graph\r\n[", "GML"},
      {"Creator \"", "GML"},   {"digraph ", "DOT"},     {"graph {", "DOT"},
      {"graph G {", "DOT"},    {"strict graph", "DOT"}, {"{", "JSON"},
      {"dl n", "UCINET's DL"}, {"DL N", "UCINET's DL"}, {"DL n", "UCINET's DL"}};
  for (const auto& [mark, format] : formats) {
    if (!start.starts_with(mark)) continue;
    throw InputError(fmt::format(
        "{}: this is {}; save it as an edge list, as NetworkX's write_edgelist and Gephi do",
        text.name, format));
  }
}

/// What the file's first lines or its extension state. Anything else is an edge list.
Format stated_format(const Text& text) {
  RowSplitter rows(text.content, ' ');
  while (rows.next() && rows.fields().empty()) {
    if (orrery::io::plain_name(rows.text()).starts_with("matrixmarket")) {
      return Format::matrix_market;
    }
  }
  if (rows.fields().empty()) return Format::edge_list;
  refuse_foreign_format(
      text, std::string_view(text.content).substr(rows.text().data() - text.content.data()));
  if (const std::string word = orrery::io::plain_name(rows.fields()[0]);
      rows.text().starts_with('*') && (word == "vertices" || word == "network")) {
    return Format::pajek;
  }

  while ((rows.fields().empty() || rows.fields()[0] == "c") && rows.next()) {
  }
  const orrery::io::Fields& fields = rows.fields();
  if (fields.size() == 4 && fields[0] == "p" && orrery::io::parse_id(fields[2]) &&
      orrery::io::parse_id(fields[3])) {
    return Format::dimacs;
  }

  const std::string extension = cli::extension_of(orrery::io::without_gz(text.name));
  if (extension == ".graph" || extension == ".metis") return Format::metis;
  return extension == ".adjlist" ? Format::adjacency_list : Format::edge_list;
}

/// Such a name could not be typed after --start.
void refuse_unless_utf8(const std::string& file, const std::string& name) {
  namespace utf = boost::locale::utf;
  for (auto next = name.begin(); next != name.end();) {
    const std::string_view sound(name.begin(), next);
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, name.end()))) continue;
    throw InputError(fmt::format("{}: the name '{}...' is not UTF-8; save the file as UTF-8", file,
                                 sound.substr(0, 60)));
  }
}

NetworkFile read_as(Format format, Text text, const Reading& reading) {
  switch (format) {
    case Format::adjacency_list:
      return {read_adjacency_list(std::move(text), reading)};
    case Format::matrix:
      return {read_adjacency_matrix(std::move(text), reading)};
    case Format::matrix_market:
      return {read_matrix_market(text)};
    case Format::metis:
      return {read_metis(text)};
    case Format::pajek:
      return {read_pajek(text)};
    case Format::dimacs:
      return {read_dimacs(text)};
    case Format::edge_list:
      break;
  }
  return read_edge_list(std::move(text), reading);
}

}  // namespace

const std::vector<std::pair<std::string, Format>>& format_names() {
  static const std::vector<std::pair<std::string, Format>> names{
      {"edge-list", Format::edge_list}, {"adjacency-list", Format::adjacency_list},
      {"matrix", Format::matrix},       {"matrix-market", Format::matrix_market},
      {"metis", Format::metis},         {"pajek", Format::pajek},
      {"dimacs", Format::dimacs}};
  return names;
}

NetworkFile read_network(const std::filesystem::path& path, const Reading& reading) {
  Text text{path.string(), orrery::io::read_text(path)};
  const Format format = reading.format ? *reading.format : stated_format(text);
  const std::string& name = std::ranges::find_if(format_names(), [&](const auto& entry) {
                              return entry.second == format;
                            })->first;
  if (format != Format::edge_list && !reading.columns.empty()) {
    throw InputError(
        fmt::format("{}: --columns describes an edge list, and the format is {}", text.name, name));
  }
  NetworkFile file = read_as(format, std::move(text), reading);
  file.format = name;
  for (const std::string& person : file.population.names) refuse_unless_utf8(path.string(), person);
  // Where the file has numbered its people, their names are only labels.
  if (!reading.has_names && file.population.first_id == 0)
    refuse_look_alikes(path.string(), file.population.names);
  return file;
}

}  // namespace epidemic
