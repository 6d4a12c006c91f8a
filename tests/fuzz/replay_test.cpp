// The inputs that the fuzzers start from or have found a fault in, and seeded damage.

#include "fuzz/targets.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"

TEST_CASE("each reader takes its kept inputs, but for those named as refused") {
  for (const fuzz::Target& target : fuzz::targets) {
    const auto inputs = test::in_source_tree("tests/fuzz/inputs") / target.name;
    for (const auto& input : std::filesystem::directory_iterator(inputs)) {
      INFO(input.path());
      const bool is_bad = input.path().filename().string().starts_with("refused-");
      CHECK(target.read(test::read_file(input.path())) != is_bad);
    }
  }
}

TEST_CASE("a model whose checkpoint has a wrong value refuses it or carries on") {
  const std::vector<std::string>& sound = fuzz::sound_checkpoints();
  const int cases = test::cases(100);
  for (std::size_t model = 0; model < sound.size(); ++model) {
    CAPTURE(model);
    CHECK(fuzz::restore(sound[model]));
    int refused = 0;
    for (int seed = 0; seed < cases; ++seed) {
      CAPTURE(seed);
      refused += fuzz::restore(fuzz::with_value_changed(sound[model], seed)) ? 0 : 1;
    }
    CHECK(refused > 0);
    CHECK(refused < cases);
  }
}

TEST_CASE("an experiment runs just the trials that a journal with a wrong value lacks") {
  const std::string& sound = fuzz::sound_journals().front();
  CHECK(fuzz::journal(sound));
  int incomplete = 0;
  for (int seed = 0; seed < test::cases(200); ++seed) {
    CAPTURE(seed);
    incomplete += fuzz::journal(fuzz::with_value_changed(sound, seed)) ? 0 : 1;
  }
  CHECK(incomplete > 0);
}
