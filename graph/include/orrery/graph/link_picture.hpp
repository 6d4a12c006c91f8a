#pragma once

#include <orrery/graph/topology.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace orrery::graph {

/// An SVG picture of the nodes, and of each link that carried anything, coloured by its bytes.
/// `link_bytes` is indexed by link number.
std::string draw_link_load(const Topology& topology, std::span<const std::uint64_t> link_bytes);

}  // namespace orrery::graph
