#pragma once

// The tree is a crown, which every worker holds, above branches of a few thousand bodies, each of
// which one worker builds. All is in the kernel's units, with G = 1.

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <orrery/gravity/body.hpp>

#include "tree/expansion.hpp"

namespace orrery::gravity::tree {

constexpr std::size_t most_children = 8;
/// The spare entries after a column, which whole vectors may be read from.
constexpr std::size_t column_padding = 8;

/// A position as the sum of two floats. Gaps between them take no doubles, and yet keep 48 bits.
struct Place {
  static Place of(Vector position);
  Vector exact() const { return high.as<double>() + low.as<double>(); }
  friend BasicVector<float> operator-(const Place& a, const Place& b) {
    return (a.high - b.high) + (a.low - b.low);
  }

  BasicVector<float> high;
  BasicVector<float> low;
};

struct Box {
  void include(Vector point);
  void include(const Box& other);
  Vector middle() const { return (low + high) * 0.5; }
  double squared_distance_to(Vector point) const;
  double distance_to_far_corner(Vector point) const;

  Vector low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Vector high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
};

/// Some bodies as a source of gravity.
struct Cell {
  /// What `first` and `count` name: a leaf's bodies, a fork's children, or the branch that a stub
  /// of the crown stands for.
  enum class Kind : std::uint32_t { leaf, fork, stub };

  Place centre;      ///< Of mass.
  float radius = 0;  ///< Out to the farthest body that has mass.
  float spread = 0;  ///< The 4th root of the mean of distance⁴, by mass, which errors go with.
  Kind kind = Kind::leaf;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  /// The sums of m (-offset / radius)ⁿ / n!, which fit in floats at any scale.
  std::array<float, moment_terms> moments{};

  float mass() const { return moments[0]; }
};

/// What others need of a branch.
struct Branch {
  std::vector<Cell> cells;  ///< The root is the last.
  std::array<std::vector<double>, 3> positions;
  std::vector<float> masses;
};

/// A cell as a place where gravity is wanted.
struct Sink {
  Box box;
  Place centre;
  float radius = 0;
  float pull = 0;  ///< An estimate of the accelerations in it, which leans to the weakest.
  std::uint32_t bodies = 0;
};

/// A body on its way to a branch.
struct Point {
  Vector position;
  float mass = 0;
};

/// The gravity at one body. `depth` is minus the potential.
struct Result {
  BasicVector<float> acceleration;
  float depth;
};

inline float size_of(BasicVector<float> acceleration) {
  const Vector wide = acceleration.as<double>();
  return static_cast<float>(std::sqrt(dot(wide, wide)));
}

/// A branch on the worker that has built it.
struct OwnBranch {
  Branch branch;
  std::vector<Sink> sinks;              ///< One for each cell.
  std::vector<std::uint32_t> arrivals;  ///< The place of each body among the points.
  std::vector<Result> results;          ///< By arrival.
  Vector net_force;
  double gross_force = 0;  ///< The sum of the forces' sizes.
  double work = 0;         ///< In seconds of an emulated node.
};

/// Halves the box around the points until few are left in each part, so that it takes clumps and
/// outliers at any scale. There has to be a point. A part of at most `twig` is cut into eight
/// leaves.
OwnBranch build_branch(std::span<const Point> points, std::size_t twig);

/// The cell around `children`, which lie in `box`. The caller says where to find them.
Cell parent_of(std::span<const Cell> children, const Box& box);

}  // namespace orrery::gravity::tree
