#pragma once

#include <algorithm>
#include <compare>
#include <iterator>
#include <vector>

namespace orrery::detail {

/// Which element of an array has each rank in a group. It is kept as arithmetic progressions, so a
/// whole array, a row or a column takes the same room however long it is.
struct RankMap {
  struct Progression {
    int first_rank = 0;
    int first_index = 0;
    int stride = 1;

    int index_of(int rank) const { return first_index + ((rank - first_rank) * stride); }
    friend auto operator<=>(const Progression&, const Progression&) = default;
  };

  static RankMap of_array(int elements) { return {elements, std::vector<Progression>(1)}; }

  int index_of(int rank) const {
    return std::prev(std::ranges::upper_bound(progressions, rank, {}, &Progression::first_rank))
        ->index_of(rank);
  }

  /// Gives an element the next rank.
  void add(int index) {
    const int rank = size++;
    if (rank > 0) {
      Progression& last = progressions.back();
      const int stride = index - last.index_of(rank - 1);
      if (rank == last.first_rank + 1) last.stride = stride;
      if (stride == last.stride) return;
    }
    progressions.push_back({rank, index});
  }

  int size = 0;
  std::vector<Progression> progressions;
};

}  // namespace orrery::detail
