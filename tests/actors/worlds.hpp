#pragma once

// What the tests of particles and agents share.

#include <orrery/particles.hpp>

#include "actors/awkward.hpp"
#include "support/runtimes.hpp"

namespace test {

/// A space, and how it is cut.
struct WorldShape {
  orrery::Space space;
  orrery::Extent tiles;

  std::string text() const { return space.text() + " in " + tiles.text() + " tiles"; }
};

/// Seeded shapes of every dimension and edge, whose tiles are at least `side` wide.
inline std::vector<WorldShape> some_shapes(bool on_grid, int side, int count) {
  std::vector<WorldShape> shapes;
  for (int number = 0; number < count; ++number) {
    orrery::Random random(7, number, on_grid ? 1 : 0);
    const int dimensions = 1 + (number % 3);
    orrery::Point tiles;
    orrery::Point cells;
    orrery::Position size;
    std::array<orrery::Edge, 3> edges{};
    for (int axis = 0; axis < dimensions; ++axis) {
      tiles[axis] = 1 + static_cast<int>(random.below(dimensions == 3 ? 3 : 5));
      cells[axis] = (tiles[axis] * side) + static_cast<int>(random.below(4));
      size[axis] = cells[axis] + random.uniform();
      edges[axis] = static_cast<orrery::Edge>(random.below(4) % 3);
    }
    const orrery::Edges all(edges[0], edges[1], edges[2]);
    shapes.push_back({on_grid ? orrery::Space::grid(extent_of(cells, dimensions), all)
                              : orrery::Space::box(size, all),
                      extent_of(tiles, dimensions)});
  }
  return shapes;
}

/// The nearest image, found by trying them.
inline orrery::Vector nearest_way(const orrery::Space& space, orrery::Position from,
                                  orrery::Position to) {
  orrery::Vector way = to - from;
  for (int axis = 0; axis < 3; ++axis) {
    for (const double turns : {-1.0, 1.0}) {
      const double other = to[axis] - from[axis] + (turns * space.size()[axis]);
      if (space.is_periodic(axis) && std::abs(other) < std::abs(way[axis])) way[axis] = other;
    }
  }
  return way;
}

inline void run_on(int nodes, const Root& root) {
  orrery::Runtime({.nodes = nodes, .transport = orrery::Transport::threads}).run(root);
}

}  // namespace test
