#pragma once

// Orrery's side of the benchmark. Each call starts its own processes, on shared memory.

#include <cstddef>
#include <vector>

namespace bench::collectives {

/// The seconds that one call takes, for each of the numbered cases.
std::vector<double> time_cases(int nodes, const std::vector<int>& cases);

enum class Broadcast {
  physical,  ///< Each block passes each member, which reads it.
  indexed,   ///< Each element is presented to each other one, by `virtual_broadcast`.
  moved      ///< The same, by shifting the visiting block along the own, a place at a time.
};

/// The seconds of an all-to-all broadcast between two nodes with `length` floats each.
double time_broadcast(Broadcast way, std::size_t length);

}  // namespace bench::collectives
