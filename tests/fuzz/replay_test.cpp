// The inputs that the fuzzers start from, and those in which they have found a fault.

#include <map>

#include "fuzz/targets.hpp"
#include "support/catch.hpp"

TEST_CASE("each reader takes its kept inputs, but for those named as refused") {
  const std::map<std::string, bool (*)(std::string_view)> targets{
      {"atoms", fuzz::atoms},     {"checkpoint", fuzz::checkpoint}, {"edge_list", fuzz::edge_list},
      {"fabric", fuzz::fabric},   {"grammar", fuzz::grammar},       {"image", fuzz::image},
      {"lattice", fuzz::lattice}, {"pattern", fuzz::pattern},       {"table", fuzz::table},
      {"trace", fuzz::trace}};
  for (const auto& [name, target] : targets) {
    const auto inputs = test::in_source_tree("tests/fuzz/inputs/" + name);
    for (const auto& input : std::filesystem::directory_iterator(inputs)) {
      INFO(input.path());
      const bool is_bad = input.path().filename().string().starts_with("refused-");
      CHECK(target(test::read_file(input.path())) != is_bad);
    }
  }
}
