#pragma once

#include <orrery/graph/schedule.hpp>

namespace orrery::graph {

/// Proves that a schedule reaches its goal, by following every block through every step: each send
/// meets a receive, nobody sends what it does not hold or is sent what it holds, and in the end
/// every block is where it belongs. Throws `ScheduleError` for the first fault.
void check(const Schedule& schedule);

}  // namespace orrery::graph
