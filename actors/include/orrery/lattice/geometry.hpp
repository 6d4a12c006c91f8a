#pragma once

// The shape of a lattice: its extent, who neighbours whom, and what lies beyond its faces.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace orrery {

/// A cell's coordinates, or the offset from one cell to another. Axes that a lattice lacks are 0.
struct Point {
  int x = 0;
  int y = 0;
  int z = 0;

  int& operator[](int axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  int operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Point operator-(Point a) { return {-a.x, -a.y, -a.z}; }
  friend Point operator*(Point a, int times) { return {a.x * times, a.y * times, a.z * times}; }
  friend bool operator==(const Point&, const Point&) = default;
};

/// How many cells there are along each of one, two or three axes.
class Extent {
 public:
  Extent() = default;
  Extent(int width) : size_{width, 1, 1} {}
  Extent(int width, int height) : size_{width, height, 1}, dimensions_(2) {}
  Extent(int width, int height, int depth) : size_{width, height, depth}, dimensions_(3) {}

  int dimensions() const { return dimensions_; }
  int width() const { return size_.x; }
  int height() const { return size_.y; }
  int depth() const { return size_.z; }
  Point size() const { return size_; }
  std::size_t cells() const { return std::size_t{1} * size_.x * size_.y * size_.z; }

  /// The position of a cell in the order of files and vectors: x varies fastest, then y, then z.
  std::size_t index_of(Point cell) const {
    return cell.x + (size_.x * (cell.y + (static_cast<std::size_t>(size_.y) * cell.z)));
  }

  /// Such as "640x480".
  std::string text() const;

 private:
  Point size_{1, 1, 1};
  int dimensions_ = 1;
};

/// The cells from `begin` up to, but without, `end`.
struct Box {
  Point begin;
  Point end;

  static Box at(Point corner, Extent extent) { return {corner, corner + extent.size()}; }

  Point size() const { return end - begin; }
  bool empty() const { return end.x <= begin.x || end.y <= begin.y || end.z <= begin.z; }
  std::size_t cells() const { return empty() ? 0 : Extent(size().x, size().y, size().z).cells(); }

  Box moved(Point by) const { return {begin + by, end + by}; }
  Box grown(Point by) const { return {begin - by, end + by}; }

  /// What both hold.
  friend Box operator&(const Box& a, const Box& b) {
    return {{std::max(a.begin.x, b.begin.x), std::max(a.begin.y, b.begin.y),
             std::max(a.begin.z, b.begin.z)},
            {std::min(a.end.x, b.end.x), std::min(a.end.y, b.end.y), std::min(a.end.z, b.end.z)}};
  }
  friend bool operator==(const Box&, const Box&) = default;
};

/// The offsets at which a cell has neighbours. The named ones are ordered by z, then y, then x.
class Neighbourhood {
 public:
  /// Within `radius` moves along the axes: 2, 4 or 6 neighbours at radius 1.
  static Neighbourhood von_neumann(int radius = 1) { return {Shape::von_neumann, radius, {}}; }
  /// Within `radius` on every axis: 2, 8 or 26 neighbours at radius 1.
  static Neighbourhood moore(int radius = 1) { return {Shape::moore, radius, {}}; }
  /// In two dimensions, with axial coordinates: Moore's without (1, 1) and (-1, -1) at radius 1.
  static Neighbourhood hexagonal(int radius = 1) { return {Shape::hexagonal, radius, {}}; }
  static Neighbourhood of(std::vector<Point> offsets) {
    return {Shape::listed, 0, std::move(offsets)};
  }

  /// Throws `std::invalid_argument` if it makes no sense in so many dimensions.
  std::vector<Point> offsets(int dimensions) const;

 private:
  enum class Shape { von_neumann, moore, hexagonal, listed };

  Neighbourhood(Shape shape, int radius, std::vector<Point> listed)
      : shape_(shape), radius_(radius), listed_(std::move(listed)) {}

  bool holds(Point offset) const;

  Shape shape_;
  int radius_;
  std::vector<Point> listed_;
};

enum class BoundaryKind { fixed, periodic, reflecting };

/// What lies beyond one face.
template <class Cell>
struct Boundary {
  BoundaryKind kind = BoundaryKind::fixed;
  Cell value{};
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
