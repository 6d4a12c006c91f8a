#pragma once

// Lays out motion in the x-y plane, and turns that in space.

#include <orrery/gravity/body.hpp>

#include <cmath>

namespace orrery::gravity {

inline Vector about_z(Vector v, double angle) {
  return {v.x * std::cos(angle) - v.y * std::sin(angle),
          v.x * std::sin(angle) + v.y * std::cos(angle), v.z};
}

inline Vector about_x(Vector v, double angle) {
  const Vector turned = about_z({v.y, v.z, v.x}, angle);
  return {turned.z, turned.x, turned.y};
}

/// How a plane lies in space, in radians.
struct Orientation {
  double node = 0;
  double inclination = 0;

  Body place(const Body& body) const {
    const auto turn = [&](Vector v) { return about_z(about_x(v, inclination), node); };
    return {body.mass, turn(body.position), turn(body.velocity)};
  }
};

/// The body's place and motion on a conic with its pericentre at `apse`, at true `anomaly`.
inline Body on_conic(double mass, double attraction, double semilatus, double eccentricity,
                     double apse, double anomaly) {
  const double radius = semilatus / (1 + eccentricity * std::cos(anomaly));
  const Vector heading{-std::sin(anomaly), eccentricity + std::cos(anomaly), 0};
  return {mass, about_z({radius, 0, 0}, apse + anomaly),
          about_z(heading * std::sqrt(attraction / semilatus), apse)};
}

}  // namespace orrery::gravity
