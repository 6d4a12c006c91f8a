#pragma once

#include <cstdlib>
#include <string>

namespace test {

/// How many seeds a seeded test tries. `ORRERY_TEST_EFFORT=100` makes it a hundred times as many.
inline int cases(int usual) {
  const char* const effort = std::getenv("ORRERY_TEST_EFFORT");
  return effort == nullptr ? usual : usual * std::stoi(effort);
}

}  // namespace test
