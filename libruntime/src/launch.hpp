#pragma once

// How the nodes other than 0 come to run.

#include <orrery/net/detail/cluster.hpp>
#include <orrery/options.hpp>

#include <functional>
#include <memory>
#include <string>

#include "standstill.hpp"
#include "trace/tracing.hpp"

namespace orrery::detail {

using net::detail::Cluster;

/// On `mpi`, returns on the first rank alone. Throws `UsageError`.
void stand_by(Transport transport);

/// `options`, `tracing` and `standstill` must outlive the network. On `mpi` it runs on `attached`,
/// or if that is null on the world. Throws `UsageError`.
std::unique_ptr<net::Network> start_network(
    const Options& options, const Tracing& tracing, Standstill& standstill, Cluster* attached,
    const std::function<void(const std::string&)>& on_unnoticed_failure);

}  // namespace orrery::detail
