#pragma once

#include <nlohmann/json.hpp>

#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace test {

/// Runs `orrery` with the words of `line`, and then `more`, which may hold spaces.
inline Outcome orrery(const std::string& line, const std::vector<std::string>& more = {}) {
  std::istringstream words(line);
  std::vector<std::string> command{in_build_tree("bin/orrery")};
  command.insert(command.end(), std::istream_iterator<std::string>(words), {});
  command.insert(command.end(), more.begin(), more.end());
  return run(command);
}

/// What a run that has to succeed prints with `--json`.
inline nlohmann::json orrery_json(const std::string& line,
                                  const std::vector<std::string>& more = {}) {
  const Outcome outcome = orrery(line + " --json", more);
  INFO(line << '\n' << outcome.err);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(outcome.out);
}

/// Checks that a run ends with `status`, names `cause` and prints no result.
inline void check_refusal(const std::string& line, const std::vector<std::string>& more, int status,
                          const std::string& cause) {
  const Outcome outcome = orrery(line, more);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Catch::Contains(cause));
}

}  // namespace test
