#pragma once

#include <orrery/graph/cut.hpp>

#include "cli/summary.hpp"

namespace trace {

/// Work, critical path and load. `top` bounds each list of the heaviest.
cli::Summary summarise(const orrery::graph::Computation& computation, std::size_t top);
cli::Summary summarise(const orrery::graph::Computation& computation,
                       const orrery::graph::Snapshot& snapshot);
cli::Summary summarise(const orrery::graph::Computation& computation,
                       const orrery::graph::StructuredTransformation& transformation);

}  // namespace trace
