#include <orrery/graph/link_picture.hpp>
#include <orrery/graph/topology.hpp>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "support/catch.hpp"

using namespace orrery::graph;
using Catch::Contains;

namespace {

void for_each_pair(const Topology& topology, std::invocable<int, int> auto visit) {
  for (int source = 0; source < topology.node_count(); ++source) {
    for (int destination = 0; destination < topology.node_count(); ++destination) {
      if (source != destination) visit(source, destination);
    }
  }
}

/// One message between every two nodes.
std::vector<std::uint64_t> all_to_all_load(const Topology& topology) {
  std::vector<std::uint64_t> load(topology.link_count());
  for_each_pair(topology, [&](int source, int destination) {
    for (const Link link : topology.route(source, destination)) ++load.at(link);
  });
  return load;
}

std::vector<int> nodes_passed(const Topology& topology, int source, int destination) {
  std::vector<int> nodes;
  for (const Link link : topology.route(source, destination)) {
    nodes.push_back(topology.ends(link).to.index);
  }
  return nodes;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::vector<Topology> assorted_topologies() {
  std::vector<Topology> topologies{Topology::mesh(4, 6),   Topology::mesh(5, 1),
                                   Topology::torus(4, 5),  Topology::torus(2, 2),
                                   Topology::hypercube(0), Topology::hypercube(5)};
  for (const int nodes : {1, 2, 3, 5, 16, 17, 37}) {
    topologies.insert(
        topologies.end(),
        {Topology::crossbar(nodes), Topology::ring(nodes), Topology::token(nodes, 3),
         Topology::token(nodes, 4), Topology::token(nodes, 7), Topology::multistage(nodes, 2, 1),
         Topology::multistage(nodes, 3, 2), Topology::multistage(nodes, 4, 4)});
  }
  return topologies;
}

}  // namespace

TEST_CASE("every route is an unbroken chain of links from its source to its destination") {
  for (const Topology& topology : assorted_topologies()) {
    CAPTURE(topology.shape(), topology.node_count());
    int broken = 0;
    for_each_pair(topology, [&](int source, int destination) {
      for (int path = 0; path < topology.path_count(); ++path) {
        Vertex at{0, source};
        for (const Link link : topology.route(source, destination, path)) {
          const LinkEnds ends = topology.ends(link);
          if (std::exchange(at, ends.to) != ends.from) ++broken;
        }
        if (at != Vertex{0, destination}) ++broken;
      }
    });
    CHECK(broken == 0);
    CHECK(topology.route(0, 0).empty());
  }
}

TEST_CASE("grids and cubes take a shortest route, in the order of their dimensions") {
  const Topology mesh = Topology::mesh(4, 6);
  const Topology torus = Topology::torus(4, 6);
  for_each_pair(mesh, [&](int source, int destination) {
    const int rows = std::abs(source / 6 - destination / 6);
    const int columns = std::abs(source % 6 - destination % 6);
    REQUIRE(std::ssize(mesh.route(source, destination)) == rows + columns);
    REQUIRE(std::ssize(torus.route(source, destination)) ==
            std::min(rows, 4 - rows) + std::min(columns, 6 - columns));
  });
  CHECK(nodes_passed(mesh, 20, 0) == std::vector{19, 18, 12, 6, 0});
  CHECK(nodes_passed(torus, 0, 23) == std::vector{5, 23});
  CHECK(nodes_passed(Topology::ring(4), 3, 1) == std::vector{0, 1});
  CHECK(nodes_passed(Topology::hypercube(4), 0b0101, 0b1000) == std::vector{0b0100, 0, 0b1000});
}

TEST_CASE("all-to-all traffic loads the links as the bisection predicts") {
  CHECK(std::ranges::max(all_to_all_load(Topology::mesh(4, 6))) == 4 * 3 * 3);
  CHECK(all_to_all_load(Topology::hypercube(4)) == std::vector<std::uint64_t>(64, 8));
  // A full fat tree has no bottleneck: no link carries more than a node's own.
  CHECK(std::ranges::max(all_to_all_load(Topology::token(16, 4))) == 15);
  CHECK(std::ranges::max(all_to_all_load(Topology::token(128, 8))) == 127);
}

TEST_CASE("no element has more ports than it was given") {
  for (const int ports : {3, 4, 7}) {
    for (const Topology& topology :
         {Topology::token(50, ports), Topology::multistage(50, ports, ports)}) {
      std::map<std::pair<int, int>, int> inputs;
      std::map<std::pair<int, int>, int> outputs;
      const auto load = all_to_all_load(topology);
      for (Link link = 0; link < topology.link_count(); ++link) {
        if (load[link] == 0) continue;
        const auto [from, to] = topology.ends(link);
        REQUIRE(++outputs[{from.level, from.index}] <= (from.level == 0 ? 1 : ports));
        REQUIRE(++inputs[{to.level, to.index}] <= (to.level == 0 ? 1 : ports));
      }
    }
  }
}

TEST_CASE("alternate paths share only their first and last links") {
  const Topology topology = Topology::multistage(64, 4, 4);
  REQUIRE(topology.path_count() == 4);
  for_each_pair(topology, [&](int source, int destination) {
    std::set<Link> links;
    for (int path = 0; path < 4; ++path) {
      for (const Link link : topology.route(source, destination, path)) links.insert(link);
    }
    REQUIRE(links.size() == 2 + 4 * 3);
  });
  CHECK(Topology::multistage(64, 4, 1).route(0, 1).size() == 4);
  CHECK(Topology::multistage(4, 4, 4).path_count() == 1);
}

TEST_CASE("a topology refuses what lies outside it") {
  const Topology ring = Topology::ring(3);
  CHECK_THROWS_WITH(ring.route(0, 3), "a route's destination must be from 0 to 2, not 3");
  CHECK_THROWS_WITH(ring.route(0, 1, 1), Contains("path"));
  CHECK_THROWS_WITH(ring.ends(-1), Contains("link"));
  CHECK_THROWS_WITH(Topology::mesh(1 << 16, 1 << 16), Contains("not 4294967296"));
}

TEST_CASE("the picture shows every loaded link, at a finite place") {
  for (const Topology& topology : assorted_topologies()) {
    CAPTURE(topology.shape(), topology.node_count());
    const auto load = all_to_all_load(topology);
    const std::string svg = draw_link_load(topology, load);
    CHECK(occurrences(svg, "<path ") == load.size() - std::ranges::count(load, 0U));
    CHECK(occurrences(svg, "nan") + occurrences(svg, "inf") == 0);
  }
}

TEST_CASE("the picture names each link, and draws the busiest darkest and last") {
  const Topology mesh = Topology::mesh(2, 2);
  std::vector<std::uint64_t> load(mesh.link_count());
  load[mesh.route(0, 1).front()] = 900;
  load[mesh.route(3, 1).front()] = 5;
  const std::string svg = draw_link_load(mesh, load);
  CHECK_THAT(svg.substr(svg.rfind("<path ")),
             Contains("#8c0026") && Contains("node 0 -&gt; node 1: 900 bytes"));
  CHECK_THAT(svg, Contains("node 3 -&gt; node 1: 5 bytes"));
  CHECK(occurrences(svg, "<circle ") == 4);
  CHECK_THROWS_WITH(draw_link_load(mesh, {}), Contains("16 links"));
}
