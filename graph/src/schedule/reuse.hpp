#pragma once

// Where a part can do without a copy.

#include <orrery/graph/detail/part.hpp>

namespace orrery::graph::detail {

/// Where a step's one message serves only the fold that follows, folds it as it arrives. That saves
/// copying it to scratch memory.
void fold_on_arrival(Part& part);

/// Whether no slot of the input is read once that slot of the output has been written.
bool works_in_place(const Part& part);

}  // namespace orrery::graph::detail
