#pragma once

#include <orrery/graph/schedule.hpp>
#include <orrery/graph/tour.hpp>

#include <vector>

/// The schedules that Orrery knows. Each function throws `std::invalid_argument` for a shape or
/// parameter that its schedule does not fit.
namespace orrery::graph {

/// All-to-all broadcast along a tour, in P - 1 steps.
Schedule tour_broadcast(Tour tour, int members);
/// All-to-all broadcast in log2 P steps, by swapping everything. Needs a power of two.
Schedule doubling_broadcast(int members);
/// All-to-all broadcast in ceil(log2 P) steps, for any P.
Schedule bruck_broadcast(int members);

/// Complete exchange in P - 1 steps, with each block sent once.
Schedule direct_exchange(int members);
/// Complete exchange along rows and then columns, one digit of the distance at a time. Radix 2 has
/// the fewest start-ups; a larger one moves fewer bytes.
Schedule radix_exchange(Mesh mesh, int radix);
/// Complete exchange in which no two messages share a link of the mesh. `side` is a power of two,
/// from 2 up, that divides both rows and columns. Larger cells have fewer start-ups and move more.
Schedule cell_exchange(Mesh mesh, int side);

/// Every schedule that is worth costing for a collective. Those that cut blocks into pieces come
/// last, and are never the only ones.
std::vector<Schedule> candidates(Collective collective, Mesh mesh, int root = 0);

}  // namespace orrery::graph
