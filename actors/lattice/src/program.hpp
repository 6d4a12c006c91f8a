#pragma once

// What a program works with on one node. It reaches straight into the tiles that live there, of any
// lattice, so that lattices of any tiling can work together. Nothing else may use them meanwhile.

#include <list>
#include <map>

#include "sweep.hpp"

namespace orrery::detail::lattice {

/// A store on this node, and the cells of a lattice that it is to be given.
struct Want {
  const Store* store = nullptr;
  Box box;
};

/// Carries boxes of a lattice to the stores that want them, in one message between any two nodes.
/// It is agreed once, and can then be sent any number of times.
class Shipment {
 public:
  /// These two are collective.
  static Task<Shipment> agree(NodeTiles& source, Layer layer, std::vector<Want> wants);
  Task<> send(const Member& member, std::span<const std::size_t> fields) const;

 private:
  struct Route {
    Link link;
    std::vector<Want> boxes;
    std::size_t cells = 0;
  };
  struct LocalCopy {
    Want to;
    const Store* from = nullptr;
    Point shift;
  };

  std::vector<Route> outgoing_;
  std::vector<Route> incoming_;
  std::vector<LocalCopy> local_;
};

/// The source's cells under each of a node's tiles, and how they are weighted.
struct Resampling;

class NodeTiles {
 public:
  /// `all` are the lattices that the program has used on this node, and holds this too.
  NodeTiles(const Handle& whole, const Member& nodes, std::list<NodeTiles>& all);

  Handle lattice;
  const Blueprint& plan;
  const Member& member;
  std::list<NodeTiles>& opened;
  std::map<Index, Tile*> tiles;
  std::map<Index, Sweep> sweeps;

  Freshness freshness;
  bool has_terrain_halo = false;
  std::map<int, Shipment> halos;  ///< By their width.
  /// By source, and the fields that are read there.
  std::map<std::pair<const NodeTiles*, FieldList>, std::shared_ptr<Resampling>> resamplings;
};

}  // namespace orrery::detail::lattice
