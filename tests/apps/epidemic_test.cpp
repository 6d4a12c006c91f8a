#include <fmt/format.h>

#include <cmath>
#include <map>

#include "cli/epidemic/network.hpp"
#include "program.hpp"

namespace {

using Catch::Contains;
using Counts = std::vector<std::uint64_t>;

const std::string certain = "epidemic --transmission 1 --infectious-days 1 --days 30 ";

Counts levels_of(const std::string& file, const std::string& options) {
  return test::orrery_json(certain + options, {file}).at("new_cases");
}

std::string refusal_of(const std::string& line, const std::vector<std::string>& more = {}) {
  const test::Outcome outcome = test::orrery("epidemic " + line, more);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  return outcome.err;
}

}  // namespace

TEST_CASE("certain transmission for one day finds the breadth-first levels") {
  const std::string nodes = " --nodes " + std::to_string(GENERATE(1, 3));
  CHECK(levels_of(test::shared_data("graphs/CA-GrQc.txt"), "--start 3466" + nodes) ==
        Counts{1, 8, 36, 258, 876, 1365, 1058, 407, 106, 38, 4, 1});
  CHECK(levels_of(test::shared_data("graphs/facebook_combined.txt"), "--start 0" + nodes) ==
        Counts{1, 347, 1171, 1742, 519, 117, 142});

  std::istringstream levels(
      test::read_file(test::shared_data("graphs/karate.bfs-from-31.expected")));
  std::string expected = "id,infected_on,recovered_on\n";
  for (int id = 0, level = 0; levels >> id >> level;)
    expected += fmt::format("{},{},{}\n", id, level, level + 1);
  const test::ScratchFolder folder;
  test::orrery_json(certain + "--start 31" + nodes,
                    {test::shared_data("graphs/karate.mtx"), "--cases", folder / "cases.csv"});
  CHECK(test::read_file(folder / "cases.csv") == expected);
}

TEST_CASE("cases are written under the user's own ids, whatever their gaps") {
  const test::ScratchFolder folder;
  const auto edges = folder.write("edges", "# FromNodeId\tToNodeId\n3466\t937\n937\t5000000000\n");
  test::orrery_json(certain + "--start 3466 --nodes 2", {edges, "--cases", folder / "cases.csv"});
  CHECK(test::read_file(folder / "cases.csv") ==
        "id,infected_on,recovered_on\n937,1,2\n3466,0,1\n5000000000,2,3\n");
}

TEST_CASE("one seed gives one epidemic") {
  const std::string line =
      "epidemic --generate 3000 --start 17 --transmission 0.08 --infectious-days 4 --days 25 ";
  const nlohmann::json expected = test::orrery_json(line);
  REQUIRE(expected.at("total_cases") > 1000);
  for (const char* network : {"threads", "shm", "switch", "switch --shuffle 3"}) {
    for (const int nodes : {2, 3, 5}) {
      for (const char* balance : {"", " --balance"}) {
        const std::string options =
            fmt::format("--transport {} --nodes {}{}", network, nodes, balance);
        INFO(options);
        const nlohmann::json result = test::orrery_json(line + options);
        CHECK(result.at("state_hash") == expected.at("state_hash"));
        CHECK(result.at("new_cases") == expected.at("new_cases"));
        CHECK(result.value("migrations", 1) > 0);
      }
    }
  }
  CHECK(test::orrery_json(line + "--seed 2").at("state_hash") != expected.at("state_hash"));
}

TEST_CASE("an outbreak on a random network has the size that percolation predicts") {
  // A contact passes the disease on with chance t, and fails to bring it with chance u.
  const double t = 1 - std::pow(1 - 0.15, 3);
  double u = 0;
  for (int i = 0; i < 1000; ++i) u = 1 - t + (t * std::pow(u, 5));
  const nlohmann::json result = test::orrery_json(
      "epidemic --generate 200000 --contacts 6 --transmission 0.15 --infectious-days 3");
  CHECK(result.at("total_cases") == Approx(200'000 * (1 - std::pow(u, 6))).epsilon(0.01));
  CHECK(result.at("still_infectious") == 0);
}

TEST_CASE("generated contacts are mutual") {
  for (const epidemic::Rank people : {1U, 2U, 3U, 64U, 65U, 1000U}) {
    const epidemic::Network network = epidemic::generate(people, 6, 1).network;
    std::vector<epidemic::Rank> contacts;
    std::map<std::pair<epidemic::Rank, epidemic::Rank>, int> mentions;
    for (epidemic::Rank person = 0; person < people; ++person) {
      network.find_contacts(person, contacts);
      for (const epidemic::Rank contact : contacts) ++mentions[std::minmax(person, contact)];
    }
    CHECK(std::ranges::all_of(mentions, [](const auto& pair) { return pair.second == 2; }));
    if (people == 1000) CHECK(mentions.size() > 2970);
  }
}

TEST_CASE("the curves count everybody on every day") {
  const test::ScratchFolder folder;
  const std::string path = folder.write("path.txt", "1 2\n2 3\n8 9\n");
  test::orrery_json("epidemic --transmission 1 --infectious-days 2",
                    {path, "--out", folder / "curves.csv", "--plot", folder / "curves.svg"});
  CHECK(test::read_file(folder / "curves.csv") ==
        "day,new_cases,susceptible,infectious,recovered\n"
        "0,1,4,1,0\n1,1,3,2,0\n2,1,2,2,1\n3,0,2,1,2\n4,0,2,0,3\n");
  CHECK_THAT(test::read_file(folder / "curves.svg"), Contains("<svg") && Contains("infectious"));

  const nlohmann::json cut_short = test::orrery_json("epidemic --transmission 1 --days 1", {path});
  CHECK(cut_short.at("new_cases") == Counts{1, 1});
  CHECK(cut_short.at("still_infectious") == 2);
  CHECK(test::orrery_json("epidemic --transmission 0", {path}).at("new_cases") == Counts{1});
}

TEST_CASE("an edge list reads the same however it was saved") {
  const test::ScratchFolder folder;
  const auto hash_of = [&](std::string text) {
    for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;)
      text.replace(at, 1, "18446744073709551615");
    INFO(text);
    const nlohmann::json result =
        test::orrery_json(certain + "--start 18446744073709551615", {folder.write("edges", text)});
    CHECK(result.at("new_cases") == Counts{1, 2, 1});
    return result.at("state_hash");
  };
  const auto clean = hash_of("@ 7\n@ 20\n20 3\n");
  for (const char* text : {
           "\xef\xbb\xbfsource,target\r\n@,7\r\n@,20\r\n20,3",
           "# contacts\n% of a week\n3\t20\n\n7\t@\n20\t@\n@\t20\n7\t7\n",
           "@ 7.000000000000000000e+00\n@ 2e+01\n20 3\n",
           "who;whom\n@;7\n@;20\n20;3\n",
           ",from,to,weight\n0,@,7,0.5\n1,@,20,1\n2,20,3,2\n",
           ",ego,alter\n0,@,7\n1,@,20\n2,20,3\n",
           "\"\",\"V1\",\"V2\"\n\"1\",@,7\n\"2\",@,20\n\"3\",20,3\n",
           "\"V1\" \"V2\"\n\"1\" @ 7\n\"2\" @ 20\n\"3\" 20 3\n",
           "# time p1 p2\n5 @ 7\n6 @ 20\n9 20 3\n",
           "time,pupil,friend\n5,@,7\n6,@,20\n9,20,3\n",
           "  @ 7 1.5\n  @ 20 2\n  20 3 1\n",
           "\"a\",\"b\"\n\"@\",\"7\"\n\"@\",\"20\"\n\"20\",\"3\"\n",
       }) {
    CHECK(hash_of(text) == clean);
  }
  std::string tabs;
  for (int row = 0; row < 1000; ++row) tabs += "@\t7\n";
  CHECK(hash_of(tabs + "@ 20\n20\t3\n") == clean);
}

TEST_CASE("names start the outbreak and are written as they were read") {
  const test::ScratchFolder folder;
  const auto file = folder.write("visits", "9,\"Lee, Ann\",Zoë\n9,Zoë,bed 2\n");
  const nlohmann::json result =
      test::orrery_json(certain + "--columns _,source,target --nodes 2",
                        {file, "--start", "bed 2", "--cases", folder / "cases.csv"});
  CHECK(result.at("columns") == "_,source,target");
  CHECK(test::read_file(folder / "cases.csv") ==
        "id,infected_on,recovered_on\n\"Lee, Ann\",2,3\nZoë,1,2\nbed 2,0,1\n");
  CHECK_THAT(refusal_of("--start Zoe", {file}), Contains("--start Zoe: nobody"));
}

TEST_CASE("flags settle what a file leaves open") {
  const test::ScratchFolder folder;
  const auto file = folder.write("edges", "4 3\n1 2\n2 3\n1 4\n");
  CHECK_THAT(refusal_of("", {file}), Contains("--header no or --header yes"));
  CHECK(levels_of(file, "--start 3 --header yes") == Counts{1, 1, 1, 1});
  CHECK(levels_of(file, "--start 3 --header no") == Counts{1, 2, 1});
  CHECK(levels_of(folder.write("lists", "1 2 3\n3 4\n"), "--format adjacency-list") ==
        Counts{1, 2, 1});
}

TEST_CASE("a Matrix Market file has people with no contacts, and its size is no edge") {
  const test::ScratchFolder folder;
  const std::string file = folder.write("m.mtx",
                                        "\xef\xbb\xbf%%MatrixMarket matrix coordinate real "
                                        "general\r\n% note\r\n\r\n5 5 2\r\n1 2 0.5\r\n3 2 1e3\r\n");
  CHECK(levels_of(file, "--start 1") == Counts{1, 1, 1});
  CHECK(levels_of(file, "--start 5") == Counts{1});
  CHECK(levels_of(
            folder.write("none.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 0\n"),
            "--start 3") == Counts{1});
}

TEST_CASE("a bad network is refused, with its place and cause") {
  const std::string banner = "%%MatrixMarket matrix coordinate pattern symmetric\n";
  const auto [text, message] = GENERATE_COPY(table<std::string, std::string>({
      {"", "holds no rows"},
      {"1 2\n2 3\n3 x\n", "net:3:"},
      {"\t2\n2\t3\n", "net:1: column 1 is empty"},
      {"1,\n2,3\n", "net:1: column 2 is empty"},
      {"1 2\n2 -3\n", "net:2: '-3'"},
      {"1 2\n2 1.23457E+11\n", "net:2: '1.23457E+11'"},
      {"1 2\n2 3.5\n", "net:2: '3.5'"},
      {"1 2\n2 18446744073709551616\n", "net:2: '18446744073709551616'"},
      {",0,1\n0,5,6\n", "net:1: ',0,1' may be a row of data, or the header"},
      {"room,pupil,friend\n1,2,3\n", "net:1: cannot tell which two of the 3 columns"},
      {banner + "3 3 2\n2 1\n", "net:2: 2 entries are announced, but the file has 1"},
      {banner + "3 3 2\n2 1\n4 1\n", "net:4: '4' is none of the people"},
      {banner + "3 4 1\n2 1\n", "net:2: a contact network is a square matrix"},
      {banner + "2 1\n", "net:2: expected the numbers of rows"},
      {banner, "expected the numbers of rows"},
      {"%%MatrixMarket matrix array real general\n1 1\n0\n", "coordinate format"},
  }));
  const test::ScratchFolder folder;
  CHECK_THAT(refusal_of("", {folder.write("net", text)}), Contains(message));
}

TEST_CASE("bad usage is refused before anything is written") {
  const test::ScratchFolder folder;
  const std::string file = folder.write("net.csv", "1,2\n5,2\n");
  CHECK_THAT(refusal_of(""), Contains("either a FILE"));
  CHECK_THAT(refusal_of("--generate 5", {file}), Contains("either a FILE"));
  CHECK_THAT(refusal_of("--generate 5 --contacts 3"), Contains("even"));
  CHECK_THAT(refusal_of("--generate 5 --transmission 1.5"), Contains("--transmission"));
  CHECK_THAT(refusal_of("--generate 5 --start 5"), Contains("between 0 and 4"));
  CHECK_THAT(refusal_of("--start 3", {file}), Contains("--start 3: nobody"));
  CHECK_THAT(refusal_of("", {file, "--out", file}), Contains("overwritten"));
  CHECK(test::read_file(file) == "1,2\n5,2\n");
}
