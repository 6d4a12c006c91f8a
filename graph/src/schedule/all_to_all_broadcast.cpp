#include <orrery/graph/repertoire.hpp>

#include <fmt/format.h>
#include <orrery/graph/detail/itinerary.hpp>

#include <algorithm>

#include "schedule/goal.hpp"

namespace orrery::graph {

Schedule tour_broadcast(Tour tour, int members) {
  const detail::Itinerary way(tour, members);
  const Goal goal{Collective::all_to_all_broadcast, members, 0, way.lanes()};
  return {tour == Tour::ring ? "ring" : "cube", goal, members - 1,
          [way](int member, int step, Moves& moves) {
            for (int lane = 0; lane < way.lanes(); ++lane) {
              moves.send(way.next(member, step + 1, lane),
                         Block{way.origin(member, step, lane), lane});
              moves.receive(way.previous(member, step + 1, lane));
            }
          }};
}

Schedule doubling_broadcast(int members) {
  if (!is_power_of_two(members)) {
    throw std::invalid_argument(fmt::format(
        "doubling needs a power of two of members, not {}; Bruck's takes any number", members));
  }
  return {"doubling", Goal{Collective::all_to_all_broadcast, members}, levels(members),
          [](int member, int step, Moves& moves) {
            const int width = 1 << step;
            send(moves, member ^ width, {member & -width, width, 0, 1});
            moves.receive(member ^ width);
          }};
}

Schedule bruck_broadcast(int members) {
  return {"bruck", Goal{Collective::all_to_all_broadcast, members}, levels(members),
          [members](int member, int step, Moves& moves) {
            const int width = 1 << step;
            const int count = std::min(width, members - width);
            moves.send(wrap(member - width, members), count, [&](std::vector<Block>& list) {
              for (int i = 0; i < count; ++i) list.push_back({wrap(member + i, members)});
            });
            moves.receive(wrap(member + width, members));
          }};
}

}  // namespace orrery::graph
