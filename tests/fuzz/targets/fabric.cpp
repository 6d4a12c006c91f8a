#include <orrery/graph/fabric.hpp>

#include <cmath>

#include "fuzz/targets.hpp"

namespace {

using namespace orrery::graph;
using fuzz::expect;

void check(const Fabric& fabric) {
  expect(fabric.startup.count() >= 0 && fabric.hop.count() >= 0, "times are not negative");
  expect(fabric.bandwidth >= 1 && std::isfinite(fabric.bandwidth), "bytes get through");
  const Topology& topology = fabric.topology;
  const int last = topology.node_count() - 1;
  for (const NodeKill& kill : fabric.kills) expect(kill.node <= last, "a victim is a node");
  Vertex at{0, last};
  for (const Link link : topology.route(last, 0, topology.path_count() - 1)) {
    expect(topology.ends(link).from == at, "a route is unbroken");
    at = topology.ends(link).to;
  }
  expect(at == Vertex{0, 0}, "a route arrives");
  expect(fabric.message_time(last, 0, 8).count() >= 0, "a message takes time");
}

}  // namespace

bool fuzz::fabric(std::string_view input) {
  bool taken = false;
  for (const int nodes : {0, 7, Topology::max_nodes}) {
    try {
      check(parse_fabric(input, nodes));
      taken = true;
    } catch (const std::invalid_argument& error) {
      refused(error, "fabric '");
    }
  }
  return taken;
}
