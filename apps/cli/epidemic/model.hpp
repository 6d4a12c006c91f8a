#pragma once

#include <cstdint>
#include <vector>

#include <orrery/run_loop.hpp>

#include "cli/epidemic/network.hpp"

namespace epidemic {

/// Somebody infected on day d can infect each contact on each of the days d + 1 to
/// d + `infectious_days`, and has recovered on the last of them.
struct Disease {
  double transmission = 0.1;  ///< The chance for one contact and day.
  std::int32_t infectious_days = 5;
};

struct Scenario {
  Disease disease;
  Rank first_case = 0;
  std::int32_t last_day = 0;
  std::uint64_t seed = 1;
  bool balance = false;
};

struct Case {
  static constexpr std::int32_t not_yet = -1;

  Rank person = 0;
  std::int32_t infected_on = not_yet;
  std::int32_t recovered_on = not_yet;
};

struct Outbreak {
  std::vector<Case> cases;  ///< By rank.
  std::uint64_t migrations = 0;
};

/// The arguments have to outlive the task. The loop's step is the last day that is over.
orrery::Task<Outbreak> simulate(const Network& network, const Scenario& scenario,
                                orrery::RunLoop& loop);

}  // namespace epidemic
