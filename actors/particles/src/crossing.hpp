#pragma once

#include <orrery/detail/domain/borders.hpp>
#include <orrery/detail/particles/population.hpp>
#include <orrery/domain/subdomain.hpp>

#include "plan.hpp"

namespace orrery::detail::particles {

/// A party of each kind, or nothing at all.
using Parcel = std::vector<Party>;

/// Adds a parcel's agents to their kinds.
void unpack(Parcel parcel, Populations kinds);

/// How a tile's agents cross to other tiles, for good or for a phase. Every tile has to make the
/// same calls.
class Crossing {
 public:
  Crossing(const Plan& plan, const Subdomain& here);

  /// Sends each agent to the tile that holds its place, however far that is. Those that claim a
  /// cell stay, and this says whether any tile has one.
  Task<bool> settle(Populations kinds) const;

  /// Appends copies of the neighbours' agents that are within reach.
  Task<> fetch_ghosts(Populations kinds) const;

  /// No two tiles of a colour are neighbours, so those can act at the same time.
  Point colour() const { return colour_at(place_); }
  std::vector<Point> all_colours() const;
  /// The tiles of a colour get the agents that are within their reach, and the others lose those.
  Task<> lend_to(Point colour, Populations kinds) const;
  /// They pass on the agents that are in their neighbours: those lent, and those that have moved.
  Task<> give_back(Point colour, Populations kinds) const;

 private:
  /// Whither an agent is to go, as a place in some list of parcels.
  struct Move {
    Row row = 0;
    std::size_t parcel = 0;
  };

  Point colour_at(Point place) const;
  static void take(Populations kinds, std::size_t kind, std::span<const Move> moves,
                   std::vector<Parcel>& parcels);
  /// Takes out the agents that are in a neighbour. Says whether any is further off.
  bool take_leavers(Populations kinds, std::uint8_t marks_to_stay,
                    std::vector<Parcel>& parcels) const;
  Task<> swap(std::vector<Parcel> parcels, Populations kinds) const;
  Task<> send_far(Populations kinds) const;

  const Plan& plan_;
  const Subdomain& here_;
  Point place_;
  Bounds territory_;
  /// Of each neighbour, but 0 for those across an axis that is not cut.
  std::vector<Point> offsets_;
  Borders borders_;
};

}  // namespace orrery::detail::particles
