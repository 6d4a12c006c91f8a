#pragma once

#include <memory>
#include <string>
#include <vector>

namespace orrery::graph {

enum class Shape { crossbar, multistage, token, ring, mesh, torus, hypercube };

/// A directed link, numbered from 0 up to `Topology::link_count`.
using Link = int;

/// One end of a link: a node (level 0), or a switching element of stage or tree level 1, 2, ...
struct Vertex {
  int level = 0;
  int index = 0;

  bool operator==(const Vertex&) const = default;
};

struct LinkEnds {
  Vertex from;
  Vertex to;
};

namespace detail {
class Wiring;
}

/// How nodes are wired together, and which way a message goes. Routes are computed, not stored, so
/// a topology is small and cheap to copy. The factories throw `std::invalid_argument`.
class Topology {
 public:
  static constexpr int max_nodes = 1 << 20;
  static constexpr int max_element_ports = 256;

  /// One element, with a link from each node and a link to each.
  static Topology crossbar(int nodes);
  /// An omega network of elements with `ports` inputs and `ports` outputs. With `paths` above 1,
  /// and more nodes than one element holds, an extra first stage offers that many routes.
  static Topology multistage(int nodes, int ports, int paths);
  /// A fat tree of crossbars with `ports` two-way ports, half of which lead up.
  static Topology token(int nodes, int ports);
  /// Routes take the shorter way round, and the ascending one in a tie.
  static Topology ring(int nodes);
  /// Node `row * columns + column`. Routes run along the row first, then along the column.
  static Topology mesh(int rows, int columns);
  static Topology torus(int rows, int columns);
  /// Routes cross the lowest dimension first.
  static Topology hypercube(int dimensions);

  Shape shape() const { return shape_; }
  int node_count() const { return rows_ * columns_; }
  /// Anything but a mesh or a torus counts as one row.
  int rows() const { return rows_; }
  int columns() const { return columns_; }
  /// How many messages a node can send at once, and receive: on a hypercube its dimension, else 1.
  int ports_per_node() const;
  /// A bound on link numbers. Some may be on no route, as at the edge of a mesh.
  int link_count() const;
  /// How many routes join two nodes. Only a multistage network has more than one.
  int path_count() const;

  /// The links from one node to another, in order; none from a node to itself.
  std::vector<Link> route(int source, int destination, int path = 0) const;
  /// The same, into a vector whose memory is reused.
  void route(int source, int destination, int path, std::vector<Link>& links) const;

  /// Where a link that is on some route starts and ends.
  LinkEnds ends(Link link) const;
  /// Such as "node 3 -> node 4" or "node 3 -> switch 1.0", the latter being level and index.
  std::string name(Link link) const;

 private:
  Topology(Shape shape, int rows, int columns, std::shared_ptr<const detail::Wiring> wiring);

  Shape shape_;
  int rows_;
  int columns_;
  std::shared_ptr<const detail::Wiring> wiring_;
};

}  // namespace orrery::graph
