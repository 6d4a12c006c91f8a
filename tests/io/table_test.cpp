#include <fmt/format.h>

#include <map>

#include <orrery/io/table.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

using Catch::Contains;
using Edges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

std::map<std::string, double> read_heights(const std::filesystem::path& path) {
  std::map<std::string, double> heights;
  orrery::io::Table table(path);
  const std::size_t name = table.column("name");
  const std::size_t height = table.column("height");
  while (table.next()) heights[table.text(name)] = table.number(height);
  return heights;
}

Edges read_edges(std::string text) {
  orrery::io::Table table("edges", std::move(text), {.names = {{"source", "from"}, {"target"}}});
  const std::size_t from = table.find("source").value_or(0);
  const std::size_t to = table.find("target").value_or(1);
  Edges edges;
  while (table.next()) edges.emplace_back(table.id(from), table.id(to));
  return edges;
}

}  // namespace

TEST_CASE("a program finds its columns by name, with no format") {
  const test::ScratchFolder folder;
  const std::map<std::string, double> heights{{"Ben \"Big\" Nevis", 1345.5}, {"Tryfan", 917}};
  for (const char* text : {"name,height\n\"Ben \"\"Big\"\" Nevis\",1345.5\nTryfan,917\n",
                           "\xef\xbb\xbfHills;\r\n\r\nHeight (m);Name\r\n1345,5;Ben \"Big\" "
                           "Nevis\r\n917;Tryfan\r\n"}) {
    CHECK(read_heights(folder.write("hills", text)) == heights);
  }
  CHECK_THROWS_WITH(read_heights(folder.write("hills", "name,top\nTryfan,917\n")),
                    Contains("hills:1: no column is named height"));
  CHECK_THROWS_WITH(read_heights(folder.write("hills", "name,height\nTryfan,917\nCnicht\n")),
                    Contains("hills:3: this row has 1 field"));
}

TEST_CASE("a table past the limits is refused at once") {
  const test::ScratchFolder folder;
  const auto huge = folder.write("huge", std::string(1000, '1'));
  std::filesystem::resize_file(huge, std::uintmax_t{9} << 30U);  // It takes no room on disk.
  CHECK_THROWS_WITH(read_heights(huge), Contains("at most 8 GiB"));
  std::string wide;
  for (int column = 0; column <= 65'536; ++column) wide += "1 ";
  CHECK_THROWS_WITH(read_edges(wide), Contains("more than 65536 columns"));
}

TEST_CASE("text in a CSV field stays text") {
  using orrery::io::csv_field;
  CHECK(csv_field("Ann Lee") == "Ann Lee");
  CHECK(csv_field("@ann") == "@ann");
  CHECK(csv_field("Lee, \"Ann\"") == R"("Lee, ""Ann""")");
  CHECK(csv_field("%done") == "\"%done\"");
  CHECK(csv_field("=1+1") == "\"'=1+1\"");
  CHECK(csv_field("@SUM(A1)") == "\"'@SUM(A1)\"");
}

TEST_CASE("edge lists keep their 64-bit ids") {
  const Edges edges{{18446744073709551615U, 9007199254740993}, {0, 1}};
  CHECK(read_edges("18446744073709551615 9007199254740993\n0 1") == edges);
  CHECK(read_edges("# Nodes: 4 Edges: 2\r\n18446744073709551615\t9007199254740993\r\n0\t1\r\n") ==
        edges);
  CHECK(read_edges("a,b\n18446744073709551615,9007199254740993\n0,1\n") == edges);
  CHECK(read_edges("source,target\n18446744073709551615,9007199254740993,7\n0,1,7\n") == edges);
  CHECK(read_edges("Target;From\n9007199254740993;18446744073709551615\n1;0\n") == edges);
  CHECK_THROWS_WITH(read_edges("1 2\n3 -4\n"),
                    Contains("edges:2: '-4' in column 2 is not a whole"));
  CHECK_THROWS_WITH(read_edges("1 x\n3 4\n"), Contains("edges:1: 'x'"));
}

TEST_CASE("rows far beyond those that settle the layout are read and checked") {
  std::string text;
  for (int row = 0; row < 100'000; ++row) text += fmt::format("{},{}\n", row + 5, row + 1);
  CHECK(read_edges(text).at(99'999).second == 100'000);
  CHECK_THROWS_WITH(read_edges(text + "5\n"), Contains("edges:100001: this row has 1 field,"));
}
