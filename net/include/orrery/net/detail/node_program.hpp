#pragma once

// The `shm` transport for a process that cannot fork: its other nodes are started by exec.

#include <orrery/net/network.hpp>

#include <span>
#include <string>
#include <vector>

namespace orrery::net::detail {

/// Like `Network::start` on `shm`, but every other node runs `command`, to which words are added.
std::unique_ptr<Network> start_node_programs(const Options& options,
                                             std::vector<std::string> command);

/// For that command, with the added words. The process ends if the one that started it does.
void run_node_program(std::span<const std::string> words, const NodeMain& node_main);

}  // namespace orrery::net::detail
