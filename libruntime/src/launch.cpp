#include "launch.hpp"

#include <orrery/cluster.hpp>
#include <orrery/detail/codec.hpp>
#include <orrery/detail/ranks.hpp>
#include <orrery/embedding.hpp>
#include <orrery/io/words.hpp>
#include <orrery/net/detail/node_program.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cereal/external/base64.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <new>

#include "node.hpp"
#include "trace/tracer.hpp"

namespace orrery {
namespace detail {
namespace {

/// Rank 0's options, as far as the nodes of other programs need them.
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

  /// As one word of a command line.
  std::string word() const;
  static Briefing from(const std::string& word);

  Options options(Transport transport) const {
    return {.nodes = nodes,
            .workers = workers,
            .transport = transport,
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

std::string Briefing::word() const {
  const std::vector<std::byte> bytes = encoded(*this);
  return cereal::base64::encode(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Briefing Briefing::from(const std::string& word) {
  const std::string bytes = cereal::base64::decode(word);
  return decode<Briefing>(std::as_bytes(std::span(bytes)));
}

/// Those of the runtime's own flags that decide how a run on the switch goes.
std::string repeat_flags(const Options& options) {
  std::vector<std::string> flags;
  if (options.memory_cap != Options().memory_cap) {
    flags.push_back(fmt::format("--memory-cap {}", options.memory_cap));
  }
  if (!options.replay.empty()) flags.push_back("--replay " + io::shell_word(options.replay));
  return fmt::format("{}", fmt::join(flags, " "));
}

bool is_handling_bad_alloc() try {
  if (std::current_exception()) throw;
  return false;
} catch (const std::bad_alloc&) {
  return true;
} catch (...) {
  return false;
}

/// A process that has used its last byte cannot even word its failure, and would abort.
void explain_exhaustion() {
  static const std::terminate_handler earlier = std::set_terminate([] {
    if (!is_handling_bad_alloc()) return earlier();
    std::fputs(
        "orrery: out of memory; make the job smaller, or give it more memory or more hosts\n",
        stderr);
    std::fflush(nullptr);
    std::_Exit(1);
  });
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

net::NodeMain node_main(const Options& options, const Tracing& tracing,
                        Standstill* standstill = nullptr) {
  return [&options, &tracing, standstill](net::Endpoint& endpoint) {
    const Node::Visit outside(nullptr);  // The thread may go on after the node.
    Node node(endpoint, options, standstill);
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
  explain_exhaustion();
  Options options = decode<Briefing>(plan).options(Transport::mpi);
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
    const Options& options, const Tracing& tracing, Standstill& standstill, Cluster* attached,
    const std::function<void(const std::string&)>& on_unnoticed_failure) try {
  explain_exhaustion();
  net::Options network = network_options(options);
  network.on_unnoticed_failure = on_unnoticed_failure;
  if (options.transport == Transport::shm && !embedding().node_command.empty()) {
    std::vector<std::string> command = embedding().node_command;
    command.push_back(Briefing::of(options).word());
    return net::detail::start_node_programs(network, std::move(command));
  }
  if (options.transport != Transport::mpi) {
    return net::Network::start(network, node_main(options, tracing, &standstill));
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

Embedding& embedding() {
  static Embedding own;
  return own;
}

void serve_as_node(std::span<const std::string> words) {
  if (words.empty()) throw UsageError("a node is started by its job, not by hand");
  detail::explain_exhaustion();
  Options options = detail::Briefing::from(words.front()).options(Transport::shm);
  const detail::Tracing tracing(options);
  net::detail::run_node_program(words.subspan(1), detail::node_main(options, tracing));
}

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
