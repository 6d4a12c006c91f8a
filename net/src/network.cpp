#include <orrery/net/detail/cluster.hpp>
#include <orrery/net/network.hpp>

#include <fmt/format.h>

#include "launch/cause.hpp"
#include "launch/local_network.hpp"
#include "mpi/launcher.hpp"
#include "switch/simulation.hpp"

namespace orrery::net {

using detail::Cluster;

Transport default_transport() {
  return mpi::read_launch().may_have_peers() ? Transport::mpi : Transport::threads;
}

std::unique_ptr<Network> Network::start(const Options& options, const NodeMain& node_main) {
  if (options.nodes < 0) {
    throw std::invalid_argument(fmt::format("a network cannot have {} nodes", options.nodes));
  }
  switch (options.transport) {
    case Transport::threads:
    case Transport::shm:
      return start_local_network(options, node_main);
    case Transport::mpi:
      detail::stand_by(
          [&](Cluster& cluster, const Cluster::Plan& /*plan*/) {
            detail::run_and_join(*cluster.connect(options), node_main);
          },
          1);
      Cluster::world().announce({});
      return Cluster::world().connect(options);
    case Transport::emulated_switch:
      return std::make_unique<emulation::Simulation>(options, node_main);
    default:
      throw std::invalid_argument("there is no such transport");
  }
}

void detail::run_and_join(Network& network, const NodeMain& node_main) {
  Endpoint& endpoint = network.endpoint();
  try {
    node_main(endpoint);
  } catch (...) {
    endpoint.fail(cause_of_current_exception(endpoint.node()));
  }
  network.join();
}

void launch(const Options& options, const NodeMain& node_main) {
  if (options.transport != Transport::mpi) {
    return detail::run_and_join(*Network::start(options, node_main), node_main);
  }
  Cluster& world = Cluster::world();
  if (world.rank() == 0) {
    world.announce({});
  } else if (!world.await_plan()) {
    throw JobFailed("rank 0 has ended without starting this network");
  }
  detail::run_and_join(*world.connect(options), node_main);
}

}  // namespace orrery::net
