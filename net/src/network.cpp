#include <orrery/net/network.hpp>

#include <fmt/core.h>

#include "launch/cause.hpp"
#include "launch/local_network.hpp"
#include "switch/simulation.hpp"

namespace orrery::net {

Transport default_transport() { return Transport::threads; }

std::unique_ptr<Network> Network::start(const Options& options, const NodeMain& node_main) {
  if (options.nodes < 0) {
    throw std::invalid_argument(fmt::format("a network cannot have {} nodes", options.nodes));
  }
  switch (options.transport) {
    case Transport::threads:
    case Transport::shm:
      return start_local_network(options, node_main);
    case Transport::emulated_switch:
      return std::make_unique<emulation::Simulation>(options, node_main);
    default:
      throw std::invalid_argument("this build has no such transport");
  }
}

void launch(const Options& options, const NodeMain& node_main) {
  const std::unique_ptr<Network> network = Network::start(options, node_main);
  try {
    node_main(network->endpoint());
  } catch (...) {
    network->endpoint().fail(cause_of_current_exception(0));
  }
  network->join();
}

}  // namespace orrery::net
