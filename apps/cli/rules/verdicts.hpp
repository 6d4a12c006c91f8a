#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rules {

struct Verdict {
  std::string rule;
  std::string place;  ///< A file and line within the rule, if the compiler tells.
  bool vectorised = false;
  std::string remark;  ///< Why not, or on what condition.
};

/// Reads what g++ has dumped of its vectoriser's work, with line numbers.
std::vector<Verdict> verdicts_in(std::string_view dump);

}  // namespace rules
