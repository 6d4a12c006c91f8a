#include <fmt/format.h>
#include <fmt/ranges.h>

#include <orrery/io/input_error.hpp>

#include "cli/epidemic/network_file.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/gzip.hpp"

namespace {

using Catch::Contains;
using epidemic::Format;
using epidemic::Reading;

epidemic::Population read(std::string_view text, const Reading& reading = {},
                          const char* name = "net") {
  const test::ScratchFolder folder;
  return epidemic::read_network(folder.write(name, text), reading).population;
}

/// Each contact once, and anybody who has none; or the refusal.
std::string contacts(std::string_view text, const Reading& reading = {},
                     const char* name = "net") try {
  const epidemic::Population people = read(text, reading, name);
  std::vector<std::string> found;
  std::vector<epidemic::Rank> others;
  for (epidemic::Rank person = 0; person < people.network.people; ++person) {
    people.network.find_contacts(person, others);
    if (others.empty()) found.push_back(people.label_of(person));
    for (const epidemic::Rank other : others) {
      if (other > person) found.push_back(people.label_of(person) + '-' + people.label_of(other));
    }
  }
  return fmt::format("{}", fmt::join(found, "/"));
} catch (const orrery::io::InputError& error) {
  return error.what();
}

}  // namespace

TEST_CASE("every format gives the same network") {
  const auto [text, reading] = GENERATE(table<std::string, Reading>({
      {"1 2\n1 3\n3 4\n", {}},
      {test::gzipped("1 2\n1 3\n3 4\n"), {}},
      {"1 2 0.5\n1 3 5.0\n3 4 1.0\n", {}},
      {"1 2 0,5\n1 3 2,5\n3 4 1,5\n", {}},
      {"1 2 {}\n1 3 {'weight': 2}\n3 4 {'colour': 'red', 'size': 1}\n", {}},
      {"1 2 {'weight': 0.5}\n1 3 {}\n2 3 {'weight': 0}\n2 4 {'weight': 0.0, 'a': 1}\n3 4 {}\n", {}},
      {"node1,node2,weight\n1,2,1\n1,3,1\n3,4,1\n", {}},
      {"7\n3\n1 2\n1 3\n3 4\n\nSeen in 1 ward, over a week.\n", {}},
      {"% sym positive\n% 3 4 4\n1 2\t5 900\n1 3\t1 901\n3 4\t2 902\n2 4\t0 903\n", {}},
      {"time_step,user1_id,user2_id,metres\n5,1,2,9\n5,1,3,0\n6,3,4,2\n", {}},
      {"From;To;Count\n1;2;1\n1;3;2,5\n2;4;0\n3;4;1\n", {}},
      {"20 1 2 A B\n20 1 3 A A\n40 3 4 A C\n", {.columns = "_,source,target"}},
      {"20,1,2,8\n20,1,3,7\n20,2,3,0\n40,3,4,1\n", {.columns = "_,source,target,weight"}},
      {"0,1\n1,2\n1,3\n3,4\n", {.has_header = true}},
      {"4 4 3\n1 2\n1 3\n3 4\n", {.has_header = true}},
      {"4 3\n1 2\n1 3\n", {.has_header = false}},
      {"1 2 3\n2\n3 1 4\n", {.format = Format::adjacency_list}},
      {"1: 2, 3\n3: 4\n4:\n", {.format = Format::adjacency_list}},
      {"0 1 1 0\n1 0 0 0\n1 0 0 0.5\n0 0 0.5 0\n", {.format = Format::matrix}},
      {",1,2,3,4\n1,0,1,1,0\n2,1,0,0,0\n3,1,0,0,1\n4,0,0,1,0\n", {.format = Format::matrix}},
      {"% sizes\n4 3\n2 3\n1\n% more\n1 4\n3\n", {.format = Format::metis}},
      {"4 3 011 2\n7 7 2 9 3 9\n7 7 1 9\n7 7 1 9 4 9\n7 7 3 9\n", {.format = Format::metis}},
      {"c a test\np edge 4 3\ne 1 2\ne 1 3\ne 3 4\n", {}},
      {"*Network n\n*Vertices 4\n*Arcs\n1 2 1\n2 4 0\n*Edgeslist\n3 1 4\n", {}},
      {"*vertices 4\n*Matrix\n0 1 1 0\n0 0 0 0\n0 0 0 1\n0 0 0 0\n", {}},
      {"%%MatrixMarket matrix coordinate real general\n4 4 4\n1 2 1\n3 1 -2\n2 4 0e0\n3 4 1\n", {}},
      {"%%MatrixMarket matrix coordinate pattern symmetric\n%4 4 3\n2 1\n3 1\n4 3\n", {}},
  }));
  INFO(text);
  CHECK(contacts(text, reading) == "1-2/1-3/3-4");
}

TEST_CASE("ids may be names") {
  const auto [text, reading] = GENERATE(table<std::string, Reading>({
      {"Source,Target\nAnn Lee,Zoë\nZoë,bed 2\n", {}},
      {"Ward visits\n\nfrom\tto\tweight\nbed 2\tZoë\t1\nAnn Lee\tZoë\t2\nAnn Lee\tbed 2\t0\n", {}},
      {"Ann Lee, Zoë\r\nZoë, bed 2\r\n\r\nWritten down by the night nurse\r\n", {}},
      {"\"Ann Lee\" Zoë 3\nZoë \"bed 2\" 1\n", {}},
      {"visitor;host\nAnn Lee;Zoë\nZoë;bed 2\n", {.has_header = true}},
      {"Zoë,Ann Lee,bed 2\n", {.format = Format::adjacency_list}},
      {"Ann Lee,Zoë,bed 2\n0,1,0\n1,0,1\n0,1,0\n", {.format = Format::matrix}},
      {"*Vertices 3\n1 \"Ann Lee\" 0.1 0.2\n2 Zoë\n3 \"bed 2\"\n*Edges\n1 2\n2 3\n", {}},
  }));
  INFO(text);
  CHECK(contacts(text, reading) == "Ann Lee-Zoë/Zoë-bed 2");
}

TEST_CASE("what looks like something else is still read as it is meant") {
  CHECK(contacts("a b\nb c\n") == "a-b/b-c");
  CHECK(contacts("Zoé Zoë\nZoë Zoe\n") == "Zoe-Zoë/Zoé-Zoë");
  CHECK(contacts("x y\ny X\n", {.has_names = true}) == "X-y/x-y");
  CHECK(contacts("id3,id2\nid1,id2\n", {.has_header = false}) == "id1-id2/id2-id3");
  CHECK(contacts("who,whom\nid3,id4\nid1,id2\nid2,id3\n", {.has_header = true}) ==
        "id1-id2/id2-id3/id3-id4");
  CHECK(contacts("Ward, May\nfrom,to\nann,bob\n", {.has_header = true}) == "ann-bob");
  CHECK(contacts("from,to\nann,\"bed # 1\"\nann,bed #2\n") == "ann-bed # 1/ann-bed #2");
  CHECK(contacts("0,1\n0,2\n1,2\n") == "0-1/0-2/1-2");
  CHECK(contacts("007 7\n7 8\n", {.has_names = true}) == "007-7/7-8");
  CHECK(contacts("ann,bob,\nbob,cy,2\ncy,dee,1\n") == "ann-bob/bob-cy/cy-dee");
  CHECK(contacts("% bip unweighted\n1 1\n2 1\n") == "left 1-right 1/left 2-right 1");
  CHECK(contacts("3 1\n3\n\n1\n", {}, "net.graph") == "1-3/2");
  CHECK(read("*Vertices 2\n1 x\n2 y\n*Edges\n1 2\n").find("2") == 1U);
  CHECK(!read("x y\ny z\n").find("1"));
}

TEST_CASE("a network that can be read in two ways is refused, with the flag that settles it") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"9 1 2\n9 2 3\n9 3 4\n9 4 5\n9 5 6\n",
       "--columns source,target or --columns _,source,target"},
      {"1 2 0.5\n2 3 0.0\n", "net:2: '0.0' in column 3 may be a weight"},
      {"0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix; if so, give --format matrix"},
      {"x,y,z\n0,1,1\n1,0,0\n1,0,0\n", "--format matrix"},
      {"1 2 3\n2 1 3\n3 1 2 4\n4 3\n", "--format adjacency-list, or --format metis"},
      {"a b c d\nb a\nc a\nd a\n", "net:1: this row has 4 fields"},
      {"0,1\n1,2\n2,3\n", "net:1: '0,1' may be a row of data, or the header that pandas"},
      {"5 3\n1 2\n2 3\n1 4\n",
       "net:1: this row may be a contact, or count 5 people and 3 contacts"},
      {"who,whom\nann,bob\nbob,cy\n", "or a header; give --header no or --header yes"},
      {"ann bob\nbob Mary Lou\nann cy\n", "net:2: this row has 3 fields"},
      {"ann,bob,1\nbob,cy,1\ncy,dee\n", "net:3: this row has 2 fields"},
      {"ann,bob\n#tag,bob\nbob,cy\n", "net:2: this may be a comment"},
      {"ann,bob\nbob,NA\n", "net:2: 'NA' in column 2 stands for a missing value"},
      {"from,to\n1,2\n2,3\nfrom,to\n", "net:4: the header is here again"},
      {",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "--format matrix"},
      {"1: 2\n2: 3\n3: 1\n", "give --format adjacency-list"},
      {"id1,id2,id3\n0,1,1\n1,0,0\n1,0,0\n", "--format matrix"},
      {"id4,id3\nid3,id5\nid1,id2\nid5,id4\n",
       "net:3: 'id1,id2' may be a row of data, or a header"},
      {"id1,id2\nid2,id3\n", "net:1: 'id1,id2' may be a row of data, or a header"},
      {"from,to\nann,bob\n\nWard 3, in May\n", "net:4: this may be a note"},
      {"from,to\nann,bed # 1\n", "net:2: 'bed' in column 2 (to) is followed by a #"},
      {"from,to\nann,Ren\xe9\n", "the name 'Ren...' is not UTF-8"},
      {"week,who,whom\n1,5,6.0\n1,6,7.0\n2,7,8.0\n2,8,9.0\n2,9,5.0\n", "cannot tell which two"},
      {"1 2\n2 3\n3 x\n", "if ids are names, give --names"},
      {"graph [\n node [\n  id 0\n ]\n]\n", "this is GML"},
      {"ann,bob\nbob,Ann.\n", "may be one person"},
      {"Ann Lee,bob\nbob,Ann\u00a0Lee\n", "may be one person"},
      {"Zo\u00eb,bob\nbob,Zoe\u0308\n", "may be one person"},
      {"target,weight\nann,1.5\n", "cannot tell which two"},
      {"p edge 3 5\ne 1 2\n", "5 edges are announced, but the file has 1"},
      {"*Vertices 2\n*Edges\n1 3\n", "net:3: '3' is none of the people"},
      {"*Vertices 4000000000\n", "would have no contact"},
  }));
  INFO(text);
  CHECK_THAT(contacts(text), Contains(message));
}

TEST_CASE("the hash of the ids tells them apart, and nothing else") {
  const auto hash = [](const char* text) { return read(text).ids_hash(); };
  CHECK(hash("1 2\n2 5\n") == hash("5 1\n2 1\n"));
  CHECK(hash("1 2\n2 5\n") != hash("1 3\n3 5\n"));
  CHECK(hash("1 2\n2 3\n") != hash("2 3\n3 4\n"));
  CHECK(hash("0 1\n1 2\n") == epidemic::generate(3, 2, 1).ids_hash());
  CHECK(hash("x yy\nx z\n") != hash("xy y\nxy z\n"));
}
