#pragma once

#include <orrery/domain/geometry.hpp>
#include <orrery/layout.hpp>

#include <vector>

namespace orrery {

/// Along which axes a space goes on at the opposite face. One `bool` stands for all.
struct Periodicity {
  Periodicity(bool all = false) : x(all), y(all), z(all) {}
  Periodicity(bool along_x, bool along_y, bool along_z = false)
      : x(along_x), y(along_y), z(along_z) {}

  bool operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }

  bool x;
  bool y;
  bool z;
};

/// Part of a box of cells that lies within one tile, within one periodic image of it, or outside.
struct Region {
  Box box;
  Point place;   ///< Counts tiles from the origin, and goes on counting in the images.
  Point shift;   ///< From the tile itself to this image.
  Point beyond;  ///< -1 or 1 along each axis on which it is outside.
  Index tile = 0;

  bool inside() const { return beyond == Point{}; }
};

/// How a box is cut into tiles, and how those are numbered.
///
/// The numbers follow a space-filling curve: Morton's, carried over to any shape by halving the
/// longest side. So the tiles of any stretch of numbers, such as a node's, lie close together.
class Tiling {
 public:
  Tiling() = default;

  /// Continuous space from the origin to `size`, in equal tiles. `tiles` counts them along each
  /// axis, and gives the dimensions. These two throw `std::invalid_argument`.
  static Tiling of_space(Position size, Extent tiles, Periodicity periodicity = {});
  /// A grid of cells in tiles of `tile`, of which the last along each axis may be smaller.
  static Tiling of_cells(Extent cells, Extent tile, Periodicity periodicity = {});

  /// The same with its tiles numbered row by row, as the nodes of a mesh are.
  Tiling by_rows() const;

  /// In continuous space, each tile is one cell.
  Extent cells() const { return cells_; }
  Point tile() const { return tile_; }
  Position size() const { return size_; }
  bool is_periodic(int axis) const { return periodic_[axis] && axis < cells_.dimensions(); }

  /// The number of tiles along each axis, and in all.
  Point counts() const;
  Index tile_count() const { return Box{{}, counts()}.cells(); }

  Point place_of(Index index) const;
  Index index_at(Point place) const;
  Box box_of(Index index) const;
  Bounds bounds_of(Index index) const;

  /// The image of a position that is inside the box, on the periodic axes.
  Position wrapped(Position position) const;
  /// The place of the tile whose bounds hold a position. Throws `std::out_of_range` if none do.
  Point place_at(Position position) const;

  /// Cuts up a box, which may stick out of the cells.
  std::vector<Region> regions(const Box& box) const;

  /// All that a saved state depends on.
  std::string text() const;

 private:
  /// Where a cell begins.
  double edge(int axis, int cell) const;

  Extent cells_;
  Point tile_{1, 1, 1};
  Position size_;
  Periodicity periodic_;
  bool by_rows_ = false;
};

}  // namespace orrery
