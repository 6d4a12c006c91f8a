#pragma once

// Who knows where an element lives.
//
// Among a few nodes, all do. Among many, only the array's head, the element's home and host, and
// the hosts of its neighbours. No node is left with a place that an element has since left, so
// what it sends either arrives or comes to the home, which passes it on.

#include <orrery/detail/array/shard.hpp>

#include <map>
#include <vector>

namespace orrery::detail {

/// Consecutive elements that are to be looked for on one node.
struct MovedRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  int node = 0;
};

/// Of two ranges with the same element, the later holds.
using News = std::vector<MovedRange>;

/// On the head: records moves that have been made, and gives what other nodes are to be told.
std::map<int, News> publish(ArrayShard& head, const std::vector<Migration>& made);
void take_note(ArrayShard& shard, const News& news);

}  // namespace orrery::detail
