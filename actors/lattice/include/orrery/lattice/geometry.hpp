#pragma once

// The shape of a lattice: who neighbours whom, and what lies beyond its faces.

#include <orrery/domain/geometry.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <utility>
#include <vector>

namespace orrery {

/// The offsets at which a cell has neighbours. The named ones are ordered by z, then y, then x.
class Neighbourhood {
 public:
  /// Within `radius` moves along the axes: 2, 4 or 6 neighbours at radius 1.
  static Neighbourhood von_neumann(int radius = 1) { return {Shape::von_neumann, radius, {}}; }
  /// Within `radius` on every axis: 2, 8 or 26 neighbours at radius 1.
  static Neighbourhood moore(int radius = 1) { return {Shape::moore, radius, {}}; }
  /// Within `radius` along one axis at a time, as finite differences of a high order need.
  static Neighbourhood star(int radius = 1) { return {Shape::star, radius, {}}; }
  /// In two dimensions, with axial coordinates: Moore's without (1, 1) and (-1, -1) at radius 1.
  static Neighbourhood hexagonal(int radius = 1) { return {Shape::hexagonal, radius, {}}; }
  static Neighbourhood of(std::vector<Point> offsets) {
    return {Shape::listed, 0, std::move(offsets)};
  }

  /// Throws `std::invalid_argument` if it makes no sense in so many dimensions.
  std::vector<Point> offsets(int dimensions) const;

 private:
  enum class Shape { von_neumann, moore, star, hexagonal, listed };

  Neighbourhood(Shape shape, int radius, std::vector<Point> listed)
      : shape_(shape), radius_(radius), listed_(std::move(listed)) {}

  bool holds(Point offset) const;

  Shape shape_;
  int radius_;
  std::vector<Point> listed_;
};

enum class BoundaryKind { fixed, periodic, reflecting, prescribed };

namespace detail::lattice {

/// A function, encoded. It holds no memory, as g++ 12 would free that twice inside `co_await`.
struct FaceFunction {
  std::uint32_t size = 0;
  std::array<std::byte, 284> bytes{};
};

}  // namespace detail::lattice

/// What lies beyond one face.
template <class Cell>
struct Boundary {
  BoundaryKind kind = BoundaryKind::fixed;
  Cell value{};
  detail::lattice::FaceFunction function{};  ///< Set by `prescribed`.
};

/// The low and the high face of x, y and z. Beyond an edge or a corner, the first fixed one counts.
template <class Cell>
struct Boundaries {
  Boundary<Cell> left{}, right{}, top{}, bottom{}, front{}, back{};
};

namespace detail::lattice {

/// Converts to the boundary of one face, or of all.
template <class... Value>
struct AnyBoundary;

template <>
struct AnyBoundary<> {
  BoundaryKind kind;

  template <class Cell>
  operator Boundary<Cell>() const {
    return {kind, Cell{}};
  }
  template <class Cell>
  operator Boundaries<Cell>() const {
    const Boundary<Cell> face{kind, Cell{}};
    return {face, face, face, face, face, face};
  }
};

template <class Value>
struct AnyBoundary<Value> {
  Value value;

  template <std::constructible_from<Value> Cell>
  operator Boundary<Cell>() const {
    return {BoundaryKind::fixed, static_cast<Cell>(value)};
  }
  template <std::constructible_from<Value> Cell>
  operator Boundaries<Cell>() const {
    const Boundary<Cell> face{BoundaryKind::fixed, static_cast<Cell>(value)};
    return {face, face, face, face, face, face};
  }
};

}  // namespace detail::lattice

/// The lattice goes on at the opposite face, which has to be periodic too.
inline constexpr detail::lattice::AnyBoundary<> periodic{BoundaryKind::periodic};

/// The face is a mirror: cell -1 is cell 0, and cell -2 is cell 1. A message comes back.
inline constexpr detail::lattice::AnyBoundary<> reflecting{BoundaryKind::reflecting};

/// Every cell beyond the face has this value.
template <std::copyable Value>
detail::lattice::AnyBoundary<Value> fixed(const Value& value) {
  return {value};
}

}  // namespace orrery
