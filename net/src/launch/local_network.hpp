#pragma once

#include <orrery/net/network.hpp>

#include <memory>

namespace orrery::net {

/// Starts the `threads` or the `shm` transport.
std::unique_ptr<Network> start_local_network(const Options& options, const NodeMain& node_main);

}  // namespace orrery::net
