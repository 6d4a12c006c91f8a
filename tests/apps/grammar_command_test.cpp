#include "apps/program.hpp"
#include "support/gzip.hpp"

using Catch::Contains;
using nlohmann::json;
using test::check_refusal;
using test::orrery_json;
using Words = std::vector<std::string>;

namespace {

std::string example(const std::string& name) {
  return test::in_source_tree("apps/examples/" + name + ".grammar");
}

}  // namespace

TEST_CASE("grammar run prints the output and the number of rewrites") {
  const json factorial = orrery_json("grammar run", {example("factorial"), "--set", "n=20"});
  CHECK(factorial["output"] == json::array({2'432'902'008'176'640'000}));
  CHECK(factorial["rewrites"] == 42);
  CHECK(orrery_json("grammar run", {"--set", "n=12", example("sieve"), "--nodes", "3",
                                    "--transport", "shm"})["output"] == json{2, 3, 5, 7, 11});
  CHECK(orrery_json("grammar run", {example("sieve"), "--set", "n=1"})["output"] == json::array());
}

TEST_CASE("grammar run tells bad input from a run that fails") {
  const test::ScratchFolder folder;
  const auto with = [](const std::string& setting) {
    return Words{example("factorial"), "--set", setting};
  };
  check_refusal("grammar run", with("m=1"), 2, "no parameter 'm'; it has n");
  check_refusal("grammar run", with("n"), 2, "NAME=VALUE");
  check_refusal("grammar run", with("n=2.5"), 2, "--set n=2.5");
  check_refusal("grammar run", {folder / "none"}, 2, "No such file");
  check_refusal("grammar explore", {folder.write("g", "start {\n  emit }")}, 2, "g:2:8: expected");
  const std::string file = folder.write("own.grammar", "start {}");
  check_refusal("grammar run", {file, "--history", file}, 2, "would be overwritten");
  check_refusal("grammar run", with("n=21"), 1, "integer overflow");
  check_refusal("grammar run", with("n=-1"), 1, "Compute(-1, #1) waits at #0 Factorial");
  check_refusal("grammar run", {example("sieve"), "--max-rewrites", "9"}, 1, "limit of 9");
}

TEST_CASE("grammar run draws before, after and each step") {
  const test::ScratchFolder folder;
  const json result =
      orrery_json("grammar run", {example("factorial"), "--set", "n=2", "--nodes", "2", "--before",
                                  folder / "before.dot", "--after", folder / "after.svg", "--steps",
                                  folder / "step.dot", "--history", folder / "history"});
  REQUIRE(result["rewrites"] == 6);
  CHECK(test::read_file(folder / "step-000.dot") == test::read_file(folder / "before.dot"));
  CHECK_THAT(test::read_file(folder / "step-002.dot"), Contains("#3 Multiplier\\nfactor = 1"));
  CHECK_THAT(test::read_file(folder / "step-006.dot"), !Contains("Multiplier"));
  CHECK_FALSE(std::filesystem::exists(folder / "step-007.dot"));
  CHECK_THAT(test::read_file(folder / "after.svg"), Contains("<svg") && Contains(">output: 2<"));
  CHECK(orrery_json("trace", {folder / "history"})["events"] == 1 + 4 + 6);
}

TEST_CASE("grammar explore counts the fates, and shows a deadlock") {
  const json sieve = orrery_json("grammar explore", {example("sieve")});
  CHECK(sieve["terminal"] == 1);
  CHECK(sieve["stuck"] == 0);
  CHECK(sieve["confluent"] == true);
  const json table = orrery_json("grammar explore", {example("philosophers")});
  CHECK(table["terminal"] == 2);
  CHECK(table["stuck"] == 1);
  CHECK(table["confluent"] == false);
  CHECK(table["stuck_example"]["derivation"].size() == 9);
  CHECK(table["configurations"] <
        orrery_json("grammar explore", {example("philosophers"), "--full"})["configurations"]);
  CHECK_THAT(test::orrery("grammar explore", {example("philosophers")}).out,
             Contains("There is a race") && Contains("stuck: Take(#") && Contains("emits 3"));
}

TEST_CASE("a grammar's fault is placed alike with any line ends, gzipped or not") {
  const std::string end = GENERATE("\n", "\r\n", "\r");
  const std::string text = "# Nothing" + end + end + "start {" + end + "  emit )" + end + "}" + end;
  const test::ScratchFolder folder;
  for (const std::string& content : {text, test::gzipped(text)}) {
    test::check_refusal("grammar run", {folder.write("a.grammar", content)}, 2, "a.grammar:4:8");
  }
}
