#pragma once

#include <orrery/graph/topology.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace orrery::net {

struct LinkLoad {
  std::string link;  ///< As `Topology::name` gives it.
  std::uint64_t bytes = 0;
  double utilisation = 0;  ///< The share of the run for which it carried them, from 0 to 1.
};

/// The figures of a run on the emulated switch. What a node sends to itself is not counted.
struct SwitchReport {
  graph::Topology topology;
  /// The command-line flags that give this run again, event for event.
  std::string repeat_flags;
  /// The latest time that any node's clock has reached.
  double virtual_seconds = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  /// The messages that a multistage fabric turned away at their first try.
  std::uint64_t rejected_messages = 0;
  /// The five links that were busy for longest, in that order, or as many as carried anything.
  std::vector<LinkLoad> busiest_links;
  /// By link number. `graph::draw_link_load` makes a picture of it.
  std::vector<std::uint64_t> link_bytes;
};

/// A few lines for a person to read.
std::string to_string(const SwitchReport& report);

}  // namespace orrery::net
