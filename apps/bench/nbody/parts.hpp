#pragma once

#include "harness/report.hpp"

namespace bench {

/// The tree on a million bodies.
void tree_rows(Report& report);
/// Planets, test particles, and a cluster with a hard binary.
void orbit_rows(Report& report);

}  // namespace bench
