#pragma once

// How a system's shape decides the order of its bodies, and their steps.

#include <cstdint>
#include <span>
#include <vector>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/model.hpp>

namespace orrery::gravity {

/// How many of the bodies every block keeps and moves: the massive ones, or none.
std::size_t shared_count(std::span<const Body> bodies, const Model& model);

/// The bodies' places in the order in which they are dealt, with the shared ones first. For
/// `wisdom_holman` that is the star, its planets from the inside out, and the massless bodies by
/// their pericentres.
std::vector<std::uint32_t> arrange(std::span<const Body> bodies, const Model& model);

/// The conic on which a body would move around another alone.
struct Conic {
  static Conic of(const Body& body, const Body& centre, double gravity);

  double pericentre = 0;
  double apocentre = 0;  ///< Infinite if it is not bound.
  double top_speed = 0;

  double size() const { return (pericentre + apocentre) / 2; }
};

}  // namespace orrery::gravity
