#include <fmt/format.h>

#include <orrery/graph/topology.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace orrery::graph {

/// The arithmetic of one family of shapes.
class detail::Wiring {
 public:
  virtual ~Wiring() = default;
  virtual int link_count() const = 0;
  virtual int path_count() const { return 1; }
  virtual void append_route(int source, int destination, int path,
                            std::vector<Link>& links) const = 0;
  virtual LinkEnds ends(Link link) const = 0;
};

namespace {

/// Link `4 * node + direction` leads to the next column, the previous, the next row, the previous.
class Grid final : public detail::Wiring {
 public:
  Grid(int rows, int columns, bool wraps) : rows_(rows), columns_(columns), wraps_(wraps) {}

  int link_count() const override { return 4 * rows_ * columns_; }

  void append_route(int source, int destination, int /*path*/,
                    std::vector<Link>& links) const override {
    const int row = source / columns_;
    const int column = destination % columns_;
    append_leg(source % columns_, column, columns_, 4 * row * columns_, 4, links);
    append_leg(row, destination / columns_, rows_, 4 * column + 2, 4 * columns_, links);
  }

  LinkEnds ends(Link link) const override {
    const int node = link / 4;
    const int step = link % 2 == 0 ? 1 : -1;
    int row = node / columns_;
    int column = node % columns_;
    if (link % 4 < 2) {
      column = (column + step + columns_) % columns_;
    } else {
      row = (row + step + rows_) % rows_;
    }
    return {{0, node}, {0, row * columns_ + column}};
  }

 private:
  /// Walks an axis on which the ascending link of position p is `first + p * stride`.
  void append_leg(int from, int to, int length, Link first, int stride,
                  std::vector<Link>& links) const {
    const bool ascends = wraps_ ? 2 * ((to - from + length) % length) <= length : to > from;
    while (from != to) {
      links.push_back(first + from * stride + (ascends ? 0 : 1));
      from = (from + (ascends ? 1 : length - 1)) % length;
    }
  }

  int rows_;
  int columns_;
  bool wraps_;
};

/// Link `node * dimensions + d` crosses dimension d.
class Cube final : public detail::Wiring {
 public:
  explicit Cube(int dimensions) : dimensions_(dimensions) {}

  int link_count() const override { return dimensions_ << dimensions_; }

  void append_route(int source, int destination, int /*path*/,
                    std::vector<Link>& links) const override {
    for (int node = source; node != destination;) {
      const int dimension = std::countr_zero(static_cast<unsigned>(node ^ destination));
      links.push_back(node * dimensions_ + dimension);
      node ^= 1 << dimension;
    }
  }

  LinkEnds ends(Link link) const override {
    const int node = link / dimensions_;
    return {{0, node}, {0, node ^ (1 << (link % dimensions_))}};
  }

 private:
  int dimensions_;
};

/// Link `stage * lines + line` leaves a stage, stage 0 being the nodes. Written in base `ports`, a
/// line's number loses its first digit at each stage and gains the output taken as its last.
class Omega final : public detail::Wiring {
 public:
  Omega(int nodes, int ports, int paths) : ports_(ports), lines_(ports) {
    for (; lines_ < nodes; lines_ *= ports) ++stages_;
    paths_ = stages_ > 1 ? paths : 1;
    if (paths_ > 1) ++stages_;
  }

  int link_count() const override { return (stages_ + 1) * lines_; }
  int path_count() const override { return paths_; }

  void append_route(int source, int destination, int path,
                    std::vector<Link>& links) const override {
    int stage = 0;
    int line = source;
    const auto take_output = [&](int output) {
      line = line % elements() * ports_ + output % ports_;
      links.push_back(++stage * lines_ + line);
    };
    links.push_back(line);
    if (paths_ > 1) take_output(source / elements() + path);
    for (int weight = elements(); weight > 0; weight /= ports_) take_output(destination / weight);
  }

  LinkEnds ends(Link link) const override {
    const int stage = link / lines_;
    const int line = link % lines_;
    return {stage == 0 ? Vertex{0, line} : Vertex{stage, line / ports_},
            stage == stages_ ? Vertex{0, line} : Vertex{stage + 1, line % elements()}};
  }

 private:
  int elements() const { return lines_ / ports_; }

  int ports_;
  int lines_;
  int stages_ = 1;
  int paths_ = 1;
};

/// A subtree has several roots, and each of its cables leads to another root of the subtree above.
/// Routes pick among them by destination, which spreads the traffic. A cable is two links: up,
/// down.
class FatTree final : public detail::Wiring {
 public:
  FatTree(int nodes, int ports) {
    Level level;
    while (true) {
      levels_.push_back(level);
      link_count_ = level.first + 2 * ((nodes - 1) / level.span + 1) * level.cables;
      if (level.span * ports >= nodes) break;  // The top level turns all its ports down.
      level = {.span = level.span * ((ports + 1) / 2),
               .roots = level.cables,
               .cables = level.cables * (ports / 2),
               .first = link_count_};
    }
    levels_.push_back({.span = nodes, .roots = level.cables, .cables = 0, .first = link_count_});
  }

  int link_count() const override { return link_count_; }

  void append_route(int source, int destination, int /*path*/,
                    std::vector<Link>& links) const override {
    const auto up_link = [&](const Level& level, int node) {
      return level.first + 2 * (node / level.span * level.cables + destination % level.cables);
    };
    auto level = levels_.begin();
    for (; source / level->span != destination / level->span; ++level) {
      links.push_back(up_link(*level, source));
    }
    while (level != levels_.begin()) links.push_back(up_link(*--level, destination) + 1);
  }

  LinkEnds ends(Link link) const override {
    const auto above = std::ranges::upper_bound(levels_, link, {}, &Level::first);
    const Level& level = *(above - 1);
    const int height = static_cast<int>(above - levels_.begin());
    const int subtree = (link - level.first) / 2 / level.cables;
    const int cable = (link - level.first) / 2 % level.cables;
    const Vertex lower{height - 1, subtree * level.roots + cable % level.roots};
    const Vertex upper{height, subtree * level.span / above->span * above->roots + cable};
    return link % 2 == 0 ? LinkEnds{lower, upper} : LinkEnds{upper, lower};
  }

 private:
  struct Level {
    int span = 1;    ///< The nodes in a subtree.
    int roots = 1;   ///< The elements at its top.
    int cables = 1;  ///< The cables that lead up from it.
    Link first = 0;
  };

  std::vector<Level> levels_;
  int link_count_ = 0;
};

void require_range(std::string_view what, std::int64_t value, int least, int most) {
  if (value < least || value > most) {
    throw std::invalid_argument(
        fmt::format("{} must be from {} to {}, not {}", what, least, most, value));
  }
}

void require_node_count(std::int64_t nodes) {
  require_range("the number of nodes", nodes, 1, Topology::max_nodes);
}

std::shared_ptr<const Grid> make_grid(int rows, int columns, bool wraps) {
  require_range("the number of rows", rows, 1, Topology::max_nodes);
  require_node_count(std::int64_t{rows} * columns);
  return std::make_shared<Grid>(rows, columns, wraps);
}

std::string vertex_name(Vertex vertex) {
  return vertex.level == 0 ? fmt::format("node {}", vertex.index)
                           : fmt::format("switch {}.{}", vertex.level, vertex.index);
}

}  // namespace

Topology::Topology(Shape shape, int rows, int columns, std::shared_ptr<const detail::Wiring> wiring)
    : shape_(shape), rows_(rows), columns_(columns), wiring_(std::move(wiring)) {}

Topology Topology::crossbar(int nodes) {
  require_node_count(nodes);
  return {Shape::crossbar, 1, nodes, std::make_shared<Omega>(nodes, std::max(nodes, 2), 1)};
}

Topology Topology::multistage(int nodes, int ports, int paths) {
  require_node_count(nodes);
  require_range("the ports of an element", ports, 2, max_element_ports);
  require_range("the number of paths", paths, 1, ports);
  return {Shape::multistage, 1, nodes, std::make_shared<Omega>(nodes, ports, paths)};
}

Topology Topology::token(int nodes, int ports) {
  require_node_count(nodes);
  require_range("the ports of an element", ports, 2, max_element_ports);
  if (ports == 2 && nodes > 2) {
    throw std::invalid_argument(fmt::format(
        "crossbars of 2 ports cannot be cascaded to join {} nodes; give them 3 or more", nodes));
  }
  return {Shape::token, 1, nodes, std::make_shared<FatTree>(nodes, ports)};
}

Topology Topology::ring(int nodes) { return {Shape::ring, 1, nodes, make_grid(1, nodes, true)}; }

Topology Topology::mesh(int rows, int columns) {
  return {Shape::mesh, rows, columns, make_grid(rows, columns, false)};
}

Topology Topology::torus(int rows, int columns) {
  return {Shape::torus, rows, columns, make_grid(rows, columns, true)};
}

Topology Topology::hypercube(int dimensions) {
  require_range("the dimension", dimensions, 0, std::countr_zero(unsigned{max_nodes}));
  return {Shape::hypercube, 1, 1 << dimensions, std::make_shared<Cube>(dimensions)};
}

int Topology::ports_per_node() const {
  if (shape_ != Shape::hypercube) return 1;
  return std::max(1, std::countr_zero(static_cast<unsigned>(node_count())));
}

int Topology::link_count() const { return wiring_->link_count(); }

int Topology::path_count() const { return wiring_->path_count(); }

std::vector<Link> Topology::route(int source, int destination, int path) const {
  std::vector<Link> links;
  route(source, destination, path, links);
  return links;
}

void Topology::route(int source, int destination, int path, std::vector<Link>& links) const {
  require_range("a route's source", source, 0, node_count() - 1);
  require_range("a route's destination", destination, 0, node_count() - 1);
  require_range("a route's path", path, 0, path_count() - 1);
  links.clear();
  if (source != destination) wiring_->append_route(source, destination, path, links);
}

LinkEnds Topology::ends(Link link) const {
  require_range("a link's number", link, 0, link_count() - 1);
  return wiring_->ends(link);
}

std::string Topology::name(Link link) const {
  const auto [from, to] = ends(link);
  return fmt::format("{} -> {}", vertex_name(from), vertex_name(to));
}

}  // namespace orrery::graph
