#include <orrery/graph/repertoire.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "schedule/folds_and_trees.hpp"
#include "schedule/goal.hpp"

namespace orrery::graph {
namespace {

/// The powers of two, and for each count of digits the least radix that spans a side with so many.
std::set<int> useful_radices(Mesh mesh) {
  std::set<int> radices;
  for (const int length : {mesh.rows, mesh.columns}) {
    for (int digits = 1; digits <= levels(length); ++digits) {
      int radix = 2;
      while (std::pow(radix, digits) < length) ++radix;
      radices.insert({radix, std::min(1 << digits, length)});
    }
  }
  return radices;
}

std::vector<Schedule> exchanges(Mesh mesh) {
  std::vector<Schedule> all;
  for (const int radix : useful_radices(mesh)) {
    if (radix < mesh.members()) all.push_back(radix_exchange(mesh, radix));
  }
  all.push_back(direct_exchange(mesh.members()));
  for (int side = 2; mesh.rows % side == 0 && mesh.columns % side == 0; side *= 2) {
    all.push_back(cell_exchange(mesh, side));
  }
  return all;
}

}  // namespace

std::vector<Schedule> candidates(Collective collective, Mesh mesh, int root) {
  if (mesh.rows < 1 || mesh.columns < 1) {
    throw std::invalid_argument("a mesh needs at least one row and one column");
  }
  const int members = mesh.members();
  const Goal goal{collective, members, root};
  const bool cubic = members >= 2 && is_power_of_two(members);
  switch (collective) {
    case Collective::all_to_all_broadcast:
      if (!cubic) return {bruck_broadcast(members), tour_broadcast(Tour::ring, members)};
      return {doubling_broadcast(members), bruck_broadcast(members),
              tour_broadcast(Tour::ring, members), tour_broadcast(Tour::cube, members)};
    case Collective::complete_exchange:
      return exchanges(mesh);
    case Collective::broadcast:
    case Collective::reduce:
      return {tree(goal), by_pieces(goal)};
    case Collective::gather:
    case Collective::scatter:
      return {tree(goal), star(goal)};
    case Collective::all_reduce:
      return {doubling_all_reduce(members), tree(goal),
              cubic ? halving_all_reduce(members) : by_pieces(goal)};
    case Collective::scan:
      return {doubling_scan(members)};
  }
  return {};
}

}  // namespace orrery::graph
