#pragma once

#include <orrery/detail/lattice/fields.hpp>
#include <orrery/lattice/geometry.hpp>

#include <array>
#include <string>
#include <vector>

namespace orrery::detail::lattice {

/// Part of a box that lies within one tile, or within one periodic image of it, or outside.
struct Region {
  Box box;
  Point place;  ///< Counts tiles from the origin, and goes on counting in the images.
  Point shift;  ///< From the tile itself to this image.
  std::size_t tile = 0;
  int face = -1;  ///< The face that it is beyond, if any. A fixed one goes before the others.

  bool inside() const { return face < 0; }
};

/// How a lattice is cut into tiles, of which the last along each axis may be smaller.
struct Tiling {
  Point extent;
  Point tile;
  /// The low and the high face of each axis.
  std::array<BoundaryKind, 6> faces{};

  bool is_periodic(int axis) const { return faces[2 * axis] == BoundaryKind::periodic; }
  Point counts() const;
  std::size_t tile_count() const { return Box{{}, counts()}.cells(); }
  Point place_of(std::size_t index) const;
  Box box_of(std::size_t index) const;

  /// Cuts up a box, which may stick out of the lattice.
  std::vector<Region> regions(const Box& box) const;
};

/// The tile that gives each node at most one, with the least to compute and to exchange.
Point even_tile(Point extent, int nodes);

/// Cuts a box into pieces of about `bytes` that follow each other in the order of the cells.
std::vector<Box> bands(const Box& box, std::size_t cell_size, std::size_t bytes);

/// The bytes from one cell to the next along each axis, where a box is packed.
std::array<std::size_t, 3> packed_strides(const Box& box, std::size_t cell_size);

/// Copies the cells of `part` from one packed box to another.
void copy_part(const Box& part, std::size_t cell_size, const Box& source_box,
               const std::byte* source, const Box& target_box, std::byte* target);

std::string text_of(Point point);

}  // namespace orrery::detail::lattice
