#pragma once

#include "harness/report.hpp"

namespace bench::transport {

/// Adds the rows for 64 nodes: the cost of a poll among silent peers, and the memory in use.
void measure_scale(Report& report);

}  // namespace bench::transport
