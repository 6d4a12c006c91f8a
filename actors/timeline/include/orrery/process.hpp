#pragma once

// Models written as processes: coroutines that wait in simulated time, and what they wait for.

#include <orrery/distributions.hpp>
#include <orrery/process/combinations.hpp>
#include <orrery/process/condition.hpp>
#include <orrery/process/coroutine.hpp>
#include <orrery/process/model.hpp>
#include <orrery/process/resource.hpp>
#include <orrery/process/simulation.hpp>
#include <orrery/process/statistics.hpp>
#include <orrery/process/store.hpp>
#include <orrery/runtime.hpp>
#include <orrery/timeline.hpp>

// A wait that lacks its co_await takes no time, and gives results that look right. C++ has no other
// way to refuse it than this, which holds for the rest of the including file.
#pragma GCC diagnostic error "-Wunused-result"
