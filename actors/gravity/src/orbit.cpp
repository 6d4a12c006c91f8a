#include <orrery/gravity/orbit.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "orientation.hpp"

namespace orrery::gravity {

Body body_on(const Orbit& orbit, double mass, const Body& primary, double gravity) {
  const double e = orbit.eccentricity;
  const double semilatus = orbit.axis * (1 - e * e);
  const double attraction = gravity * (primary.mass + mass);
  const bool exists =
      e >= 0 && semilatus > 0 && 1 + e * std::cos(orbit.anomaly) > 0 && attraction > 0;
  if (!exists) {
    throw std::invalid_argument(fmt::format(
        "no orbit has the axis {}, the eccentricity {} and the anomaly {}, where G times the "
        "masses is {}. That has to be positive, and so has the axis, unless the eccentricity is "
        "above 1",
        orbit.axis, e, orbit.anomaly, attraction));
  }
  const Body relative = Orientation{orbit.node, orbit.inclination}.place(
      on_conic(mass, attraction, semilatus, e, orbit.pericentre, orbit.anomaly));
  return {mass, primary.position + relative.position, primary.velocity + relative.velocity};
}

Orbit orbit_of(const Body& body, const Body& primary, double gravity) {
  const double attraction = gravity * (primary.mass + body.mass);
  const Vector offset = body.position - primary.position;
  const Vector velocity = body.velocity - primary.velocity;
  const Vector spin = cross(offset, velocity);
  const Vector apse = cross(velocity, spin) / attraction - offset / length(offset);
  const double tilt = std::hypot(spin.x, spin.y);
  Orbit orbit{.axis = 1 / (2 / length(offset) - dot(velocity, velocity) / attraction),
              .eccentricity = length(apse),
              .inclination = std::atan2(tilt, spin.z),
              .node = tilt == 0 ? 0 : std::atan2(spin.x, -spin.y)};
  const auto angle_from_node = [&](Vector way) {
    const Vector flat = about_x(about_z(way, -orbit.node), -orbit.inclination);
    return std::atan2(flat.y, flat.x);
  };
  orbit.pericentre = angle_from_node(apse);
  orbit.anomaly = std::remainder(angle_from_node(offset) - orbit.pericentre, 2 * std::numbers::pi);
  return orbit;
}

}  // namespace orrery::gravity
