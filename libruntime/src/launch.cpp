#include "launch.hpp"

#include <orrery/cluster.hpp>
#include <orrery/detail/codec.hpp>
#include <orrery/detail/ranks.hpp>
#include <orrery/io/words.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>

#include "node.hpp"
#include "trace/tracer.hpp"

namespace orrery {
namespace detail {
namespace {

/// Rank 0's options, as far as the other ranks need them.
struct Briefing {
  static Briefing of(const Options& options) {
    return {options.nodes,
            options.workers,
            options.memory_cap,
            options.host_timeout.count(),
            options.trace.empty() ? "" : std::filesystem::absolute(options.trace).string(),
            options.arguments,
            options.memory};
  }

  Options options() const {
    return {.nodes = nodes,
            .workers = workers,
            .transport = Transport::mpi,
            .trace = trace,
            .memory_cap = memory_cap,
            .memory = memory,
            .host_timeout = std::chrono::seconds(host_timeout),
            .arguments = arguments};
  }

  int nodes;
  int workers;
  std::size_t memory_cap;
  std::int64_t host_timeout;
  std::string trace;
  std::vector<std::string> arguments;
  net::MemoryOptions memory;
};

/// Those of the runtime's own flags that decide how a run on the switch goes.
std::string repeat_flags(const Options& options) {
  std::vector<std::string> flags;
  if (options.memory_cap != Options().memory_cap) {
    flags.push_back(fmt::format("--memory-cap {}", options.memory_cap));
  }
  if (!options.replay.empty()) flags.push_back("--replay " + io::shell_word(options.replay));
  return fmt::format("{}", fmt::join(flags, " "));
}

net::Options network_options(const Options& options) {
  return {.nodes = options.nodes,
          .transport = options.transport,
          .fabric = options.fabric,
          .shuffle = options.shuffle,
          .memory = options.memory,
          .host_timeout = options.host_timeout,
          .other_repeat_flags = repeat_flags(options)};
}

net::NodeMain node_main(const Options& options, const Tracing& tracing) {
  return [&options, &tracing](net::Endpoint& endpoint) {
    const Node::Visit outside(nullptr);  // The thread may go on after the node.
    Node node(endpoint, options);
    tracing.attach(node);
    try {
      node.serve();
    } catch (...) {
      // Before the node goes, which can take long.
      endpoint.fail(fmt::format("node {}: {}", node.id, caught_text()));
    }
  };
}

void serve(Cluster& cluster, const Cluster::Plan& plan) {
  Options options = decode<Briefing>(plan).options();
  const Tracing tracing(options);
  net::detail::run_and_join(*cluster.connect(network_options(options)),
                            node_main(options, tracing));
}

}  // namespace

void stand_by(Transport transport) try {
  if (transport == Transport::mpi) net::detail::stand_by(serve, SIZE_MAX);
} catch (const std::invalid_argument& error) {
  throw UsageError(error.what());
}

std::unique_ptr<net::Network> start_network(
    const Options& options, const Tracing& tracing, Cluster* attached,
    const std::function<void(const std::string&)>& on_unnoticed_failure) try {
  net::Options network = network_options(options);
  network.on_unnoticed_failure = on_unnoticed_failure;
  if (options.transport != Transport::mpi) {
    return net::Network::start(network, node_main(options, tracing));
  }
  Cluster& cluster = attached != nullptr ? *attached : Cluster::world();
  cluster.announce(encoded(Briefing::of(options)));
  return cluster.connect(network);
} catch (const std::invalid_argument& error) {
  throw UsageError(error.what());
}

void Ranks::run(int communicator, int rank, const Options& options,
                const std::function<void(Runtime&)>& program) {
  if (rank == 0) {
    Options on_ranks = options;
    on_ranks.transport = Transport::mpi;
    Runtime runtime(std::move(on_ranks), communicator);
    return program(runtime);
  }
  const std::unique_ptr<Cluster> cluster = Cluster::attach(communicator);
  const std::optional<Cluster::Plan> plan = cluster->await_plan();
  if (!plan) throw JobFailed("rank 0 could not start the runtime");
  serve(*cluster, *plan);
}

}  // namespace detail

Options enter_job(int argc, const char* const* argv) {
  Options options;
  try {
    options = parse_options(argc, argv);
  } catch (const UsageError&) {
    detail::stand_by(net::default_transport());
    throw;
  }
  detail::stand_by(options.transport);
  return options;
}

}  // namespace orrery
