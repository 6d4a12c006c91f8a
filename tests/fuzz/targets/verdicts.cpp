// The input is what g++ dumps of its vectoriser's work.

#include "cli/rules/verdicts.hpp"
#include "fuzz/targets.hpp"

bool fuzz::verdicts(std::string_view input) {
  const std::vector<rules::Verdict> all = rules::verdicts_in(input);
  for (const rules::Verdict& verdict : all) {
    expect(verdict.vectorised || !verdict.remark.empty(), "a rule that stays scalar is told why");
  }
  return !all.empty();
}
