#pragma once

namespace orrery::graph {

/// The way that blocks take past every member of a group.
enum class Tour {
  ring,  ///< Whole blocks, each member passing to the next.
  cube   ///< Blocks in d pieces, over all d channels of a binary cube at once. Needs 2^d members.
};

}  // namespace orrery::graph
