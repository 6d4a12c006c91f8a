#include <map>

#include "apps/program.hpp"

TEST_CASE("natural rules are vectorised, and the others are told why not") {
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || !defined(__x86_64__)
  SUCCEED("it reads what g++ says of its loops for AVX2");
#else
  const auto result =
      test::orrery_json("rules", {test::in_source_tree("tests/apps/sample_rules.cpp"), "--commands",
                                  test::in_build_tree("compile_commands.json")});
  std::map<std::string, nlohmann::json> verdicts;
  for (const auto& verdict : result["rules"]) verdicts[verdict["rule"]] = verdict;
  INFO(result.dump(1));
  for (const char* rule : {"cavity::StreamAndCollide", "ising::Metropolis", "wave::Leapfrog",
                           "Life", "Burn", "Upwind", "Stream", "Flame"}) {
    INFO(rule);
    CHECK(verdicts[rule]["vectorised"] == true);
  }
  const std::map<std::string, std::string> reasons{
      {"Pendulum", "it calls sin"},
      {"Blur", "a loop that cannot be unrolled"},
#if __GNUC__ < 15  // Which vectorises a loop with several exits.
      {"Wary", "it may throw"},
#endif
      {"Share", "divides by an integer"},
      {"double (*)(const orrery::View<double>&)", "a pointer to a function"}};
  for (const auto& [rule, reason] : reasons) {
    CHECK(verdicts[rule]["vectorised"] == false);
    CHECK_THAT(verdicts[rule]["remark"].dump(), Catch::Contains(reason));
  }
  CHECK_THAT(verdicts["Pendulum"]["place"].dump(), Catch::Contains("sample_rules.cpp:"));
#endif
}

TEST_CASE("rules refuses a file that no build compiles") {
  const std::string header = test::in_source_tree("apps/examples/wave.hpp");
  test::check_refusal("rules", {"absent.cpp"}, 2, "absent.cpp: there is no such file");
  test::check_refusal("rules", {header, "--commands", header}, 2, "CMAKE_EXPORT_COMPILE_COMMANDS");
  test::check_refusal("rules", {header, "--commands", test::in_build_tree("compile_commands.json")},
                      2, "has no command for");
}
