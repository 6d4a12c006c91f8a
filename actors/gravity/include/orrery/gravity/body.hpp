#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>

namespace orrery::gravity {

template <std::floating_point Real>
struct BasicVector {
  Real x = 0;
  Real y = 0;
  Real z = 0;

  template <std::floating_point Other>
  BasicVector<Other> as() const {
    return {static_cast<Other>(x), static_cast<Other>(y), static_cast<Other>(z)};
  }

  Real& operator[](std::size_t axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  Real operator[](std::size_t axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }

  bool operator==(const BasicVector&) const = default;
  BasicVector& operator+=(BasicVector other) { return *this = *this + other; }
  BasicVector& operator-=(BasicVector other) { return *this = *this - other; }

  friend BasicVector operator+(BasicVector a, BasicVector b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  friend BasicVector operator-(BasicVector a, BasicVector b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  friend BasicVector operator*(BasicVector a, Real factor) {
    return {a.x * factor, a.y * factor, a.z * factor};
  }
  friend BasicVector operator*(Real factor, BasicVector a) { return a * factor; }
  friend BasicVector operator/(BasicVector a, Real divisor) {
    return {a.x / divisor, a.y / divisor, a.z / divisor};
  }
  friend BasicVector operator-(BasicVector a) { return {-a.x, -a.y, -a.z}; }
};

using Vector = BasicVector<double>;

inline double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
/// Also where its square is too large or too small for a double.
inline double length(Vector a) {
  const double square = dot(a, a);
  return std::isnormal(square) ? std::sqrt(square) : std::hypot(a.x, a.y, a.z);
}
inline Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline bool is_finite(Vector a) {
  return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z);
}

/// A point mass: seven doubles, without padding.
struct Body {
  double mass = 0;
  Vector position;
  Vector velocity;

  bool operator==(const Body&) const = default;
};

/// The gravity of all the other bodies at the place of one: four doubles, without padding.
struct Field {
  Vector acceleration;
  double potential = 0;
};

/// The whole mass, with the place and the velocity of its centre. Without mass, all are zero.
inline Body centre_of_mass(std::span<const Body> bodies) {
  Body sum;
  for (const Body& body : bodies) {
    sum.mass += body.mass;
    sum.position += body.position * body.mass;
    sum.velocity += body.velocity * body.mass;
  }
  if (sum.mass == 0) return {};
  return {sum.mass, sum.position * (1 / sum.mass), sum.velocity * (1 / sum.mass)};
}

}  // namespace orrery::gravity
