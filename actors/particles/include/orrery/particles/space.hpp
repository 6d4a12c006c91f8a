#pragma once

// Where agents live.

#include <orrery/domain/geometry.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

namespace orrery {

/// The way from one position to another, a velocity or a force.
using Vector = Position;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // g++ sees the lattices' `periodic` from here.
/// What is at both ends of an axis.
enum class Edge : std::uint8_t {
  periodic,  ///< The space goes on at the opposite face.
  walled,    ///< It is an error for a living agent to be outside.
  open,      ///< The space has no end. Its size says only where most agents are.
};
#pragma GCC diagnostic pop

/// One `Edge` stands for all axes.
struct Edges {
  Edges(Edge all = Edge::walled) : x(all), y(all), z(all) {}
  Edges(Edge along_x, Edge along_y, Edge along_z = Edge::walled)
      : x(along_x), y(along_y), z(along_z) {}

  Edge operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }

  Edge x;
  Edge y;
  Edge z;
};

/// Where an agent can be: a `Position` in a box, or a `Point` on a grid.
template <class T>
concept Place = std::same_as<T, Position> || std::same_as<T, Point>;

namespace detail::particles {

inline Position position_of(Position at) { return at; }
inline Position position_of(Point at) { return {1.0 * at.x, 1.0 * at.y, 1.0 * at.z}; }

template <Place At>
At place_from(Position at) {
  if constexpr (std::same_as<At, Point>) {
    return {static_cast<int>(at.x), static_cast<int>(at.y), static_cast<int>(at.z)};
  } else {
    return at;
  }
}

}  // namespace detail::particles

/// A box of continuous space or a grid of cells, from the origin to its size.
class Space {
 public:
  Space() = default;

  /// It has the axes along which `size` is not 0. These two throw `std::invalid_argument`.
  static Space box(Position size, Edges edges);
  static Space grid(Extent cells, Edges edges);

  int dimensions() const { return dimensions_; }
  Position size() const { return size_; }
  bool is_grid() const { return is_grid_; }
  Edge edge(int axis) const { return axis < dimensions_ ? edges_[axis] : Edge::walled; }
  bool is_periodic(int axis) const { return edge(axis) == Edge::periodic; }

  /// Whether an agent can stay there as it is.
  bool holds(Position at) const { return inside_.holds(at); }
  /// The image of a position that is inside, along the periodic axes.
  Position wrapped(Position at) const;

  /// The shortest way, which may cross a periodic face.
  template <Place At>
  At way(At from, At to) const {
    using namespace detail::particles;
    const Vector direct = position_of(to - from);
    const bool shortest = std::abs(direct.x) <= half_period_.x &&
                          std::abs(direct.y) <= half_period_.y &&
                          std::abs(direct.z) <= half_period_.z;
    return shortest ? to - from : place_from<At>(shortened(direct));
  }

  /// Reflects a particle that has passed a wall.
  void bounce(Position& at, Vector& velocity) const {
    if (!holds(at)) reflect(at, velocity);
  }

  /// Such as "a grid of 40x30, periodic along x and walled along y".
  std::string text() const;

 private:
  Space(Position size, int dimensions, Edges edges, bool is_grid);

  Vector shortened(Vector way) const;
  void reflect(Position& at, Vector& velocity) const;

  Position size_;
  Bounds inside_;
  Vector half_period_;  // Infinite along an axis that has none.
  int dimensions_ = 0;
  Edges edges_;
  bool is_grid_ = false;
};

struct WorldOptions {
  /// How far an agent can look and act from where it begins a phase, and the cutoff of pair forces.
  double reach = 1;
  /// How much further lists of pairs look, so that they last for several steps. By default, 12% of
  /// the reach. It changes the speed, and the order in which forces are added.
  std::optional<double> skin;
  std::uint64_t seed = 1;
  /// How many tiles there are along each axis. By default that follows from the space and the
  /// reach. Results depend on it as they do on the seed, and never on the nodes.
  std::optional<Extent> tiles;
  /// Moves tiles between the nodes as the world steps, so that each takes the same time.
  bool balance = true;
};

}  // namespace orrery
