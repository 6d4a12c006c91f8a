#pragma once

#include <orrery/detail/particles/population.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include "plan.hpp"

namespace orrery::detail::particles {

/// The moves of one phase in turn that lead out of their tile's sight. The tile at the far end may
/// be acting at that moment, so each is put off until the phase ends. Meanwhile the agent is where
/// it was, so that others can always find it, and in one place.
class Jumps {
 public:
  Jumps(const Plan& plan, Index tile, Population& actors);

  /// Before the tile's turn, in which its first `count` rows may move.
  void note_starts(Row count);
  /// During that turn: puts an agent back if it has jumped, and says so.
  bool put_off(Row row) {
    const Position at = places_[row];
    return !sight_.holds(at) && put_off_unless_across_face(row, at);
  }
  /// The same for all but one, which may be in the middle of its act.
  void put_off_all(Row but = no_row);
  /// Once all colours have had their turns. An agent may have been lent and killed meanwhile.
  void land();

 private:
  bool put_off_unless_across_face(Row row, Position at);
  void place(Row row, Position at) const;

  const Space& space_;
  Population& actors_;
  Bounds sight_;
  Places places_;
  std::vector<Position> starts_;
  boost::unordered_flat_map<std::uint64_t, Position> goals_;  // By id.
};

}  // namespace orrery::detail::particles
