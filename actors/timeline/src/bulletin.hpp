#pragma once

#include <orrery/layout.hpp>

#include <algorithm>
#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// All that every one of many nodes has to know of births and moves, however many there are.
struct Bulletin {
  double next_birth = never;  ///< A window ends there.
  std::vector<Index> sizes;   ///< Of the arrays, which any event may read. Empty if none grows.
  bool has_moves = false;     ///< An element is away, so a home may have events to pass on.

  bool is_empty() const { return next_birth == never && sizes.empty() && !has_moves; }

  void merge(const Bulletin& other) {
    next_birth = std::min(next_birth, other.next_birth);
    sizes.resize(std::max(sizes.size(), other.sizes.size()));
    for (std::size_t i = 0; i < other.sizes.size(); ++i) {
      sizes[i] = std::max(sizes[i], other.sizes[i]);
    }
    has_moves = has_moves || other.has_moves;
  }
};

}  // namespace orrery::detail
