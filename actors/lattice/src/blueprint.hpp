#pragma once

#include <orrery/detail/lattice/handle.hpp>

#include "packed_boxes.hpp"

namespace orrery::detail::lattice {

/// A description that has been checked, and all that follows from it. Each node has one copy.
struct Blueprint {
  World world;
  Tiling tiling;
  std::array<BoundaryKind, 6> faces{};  ///< The low and the high one of each axis.
  Point reach;                          ///< Of the neighbourhood, along each axis.
  int depth = 1;  ///< How often stencils can read their neighbours on one exchange of halos.
  std::array<Packed, 6> face_values;  ///< As in a `Description`.
  Format cell;
  Format terrain;
  /// The pieces in which a `Store` keeps a cell. A proxel stays whole.
  std::vector<std::size_t> cell_pieces;
  std::vector<std::size_t> terrain_pieces;
  std::size_t message_size = 0;
  Sync sync = Sync::local;
  bool read_latest = false;
  /// The two tables of a `ReadCheck`, which cannot travel itself.
  decltype(ReadCheck::near_outside) near_outside{};
  std::vector<ReadCheck::Mark> far_marks;

  FieldList all_fields(Layer layer) const;
  bool passes_messages() const { return message_size != 0; }
  ReadCheck read_check() const { return {near_outside, reach, far_marks.data()}; }
  /// Whether the cells beyond a face are made from those before it.
  bool is_mirror(int face) const {
    return faces[face] == BoundaryKind::reflecting || faces[face] == BoundaryKind::prescribed;
  }
  bool has_mirror() const;
  bool has_face(BoundaryKind kind) const;
  /// Whether a tile stays there from one step to the next.
  bool fits_in_cache() const;
  /// Small tiles are many, and their messages share a trip.
  Pace pace() const { return Box{{}, tiling.tile()}.cells() <= 256 ? Pace::batched : Pace::now; }
  /// A tile with its halo, which goes no further beyond a face than one step reads.
  Box with_halo(const Box& tile) const;
  /// The face that a region is beyond. Of several, a fixed one goes before the others.
  int face_of(const Region& outside) const;
};

/// Throws `std::invalid_argument`.
Blueprint make_blueprint(Description description, int nodes);
/// This node's copy.
const Blueprint& blueprint_of(const Handle& lattice);

}  // namespace orrery::detail::lattice
