#pragma once

#include <rapidcheck.h>

#include <cstdlib>

#include "support/catch.hpp"

namespace test {

inline int from_to(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

/// Every run tries the same cases, unless `RC_PARAMS` asks for others.
inline void require_always(void (*property)()) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  REQUIRE(rc::check(property));
}

}  // namespace test
