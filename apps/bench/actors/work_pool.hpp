#pragma once

#include "harness/report.hpp"

/// Adds the work pool's rows.
void work_pool(bench::Report& report);
