#pragma once

#include <orrery/gravity/body.hpp>

namespace orrery::gravity {

/// The elements of a Kepler orbit. Angles are in radians, from the x-y plane and the x axis.
struct Orbit {
  double axis = 1;  ///< Semi-major, and negative for a hyperbola.
  double eccentricity = 0;
  double inclination = 0;
  double node = 0;        ///< The longitude of the ascending one. 0 for an orbit in the plane.
  double pericentre = 0;  ///< Its angle from the node.
  double anomaly = 0;     ///< The true one: the body's angle from the pericentre.
};

/// A body of this mass on that orbit around `primary`, where the constant of gravity is `gravity`.
/// Throws `std::invalid_argument` if there is no such place.
Body body_on(const Orbit& orbit, double mass, const Body& primary, double gravity = 1);

/// The orbit that `body` would keep to if it were alone with `primary`. The inclination is from 0
/// to pi, and the other angles from -pi to pi.
Orbit orbit_of(const Body& body, const Body& primary, double gravity = 1);

}  // namespace orrery::gravity
