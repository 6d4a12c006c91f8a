#pragma once

// Points and boxes, of cells and of continuous space.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <string>

namespace orrery {

/// A cell's coordinates, or the offset from one cell to another. Axes that a space lacks are 0.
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

/// Calls `visit` for each cell of a box, with x varying fastest.
template <std::invocable<Point> Visit>
void for_each_point(const Box& box, Visit visit) {
  for (int z = box.begin.z; z < box.end.z; ++z) {
    for (int y = box.begin.y; y < box.end.y; ++y) {
      for (int x = box.begin.x; x < box.end.x; ++x) visit(Point{x, y, z});
    }
  }
}

/// A place in continuous space, or the way from one to another. Axes that it lacks are 0.
struct Position {
  double x = 0;
  double y = 0;
  double z = 0;

  double& operator[](int axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  double operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }

  Position& operator+=(Position way) { return *this = *this + way; }
  Position& operator-=(Position way) { return *this = *this - way; }
  friend Position operator+(Position a, Position b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Position operator-(Position a, Position b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Position operator*(Position a, double times) {
    return {a.x * times, a.y * times, a.z * times};
  }
  friend Position operator*(double times, Position a) { return a * times; }
  friend Position operator/(Position a, double by) { return {a.x / by, a.y / by, a.z / by}; }
  friend Position operator-(Position a) { return {-a.x, -a.y, -a.z}; }
  friend bool operator==(const Position&, const Position&) = default;
};

inline double dot(Position a, Position b) { return (a.x * b.x) + (a.y * b.y) + (a.z * b.z); }
inline double length(Position way) { return std::sqrt(dot(way, way)); }

/// The space from `low` up to, but without, `high`. It has no end along an axis that is lacking.
struct Bounds {
  Position low;
  Position high;

  bool holds(Position at) const {
    return at.x >= low.x && at.x < high.x && at.y >= low.y && at.y < high.y && at.z >= low.z &&
           at.z < high.z;
  }
};

/// Such as "(1, 2, 0)".
std::string text_of(Point point);
std::string text_of(Position position);

}  // namespace orrery
