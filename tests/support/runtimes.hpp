#pragma once

#include <orrery/node.hpp>
#include <orrery/runtime.hpp>

#include <functional>
#include <optional>
#include <string>

#include "support/catch.hpp"
#include "support/networks.hpp"

namespace test {

inline orrery::Options runtime_options(const NetworkKind& kind, int nodes) {
  const orrery::net::Options network = kind.with_nodes(nodes);
  return {.nodes = network.nodes,
          .transport = network.transport,
          .fabric = network.fabric,
          .shuffle = network.shuffle,
          .memory = network.memory};
}

/// Calls `check` with the options of every network, at 1, 2, 3 and 5 nodes. A case that is
/// tagged [everywhere] is run under mpirun too.
inline void with_every_network(const std::function<void(const orrery::Options&)>& check) {
  for (const NetworkKind& kind : networks()) {
    for (const int nodes : {1, 2, 3, 5}) {
      if (!kind.takes(nodes)) continue;
      INFO(nodes << " nodes on " << kind.name);
      check(runtime_options(kind, nodes));
    }
  }
}

using Root = std::function<orrery::Task<>()>;

/// Runs `root` on each of them. It is on node 0, so it may use Catch2's assertions.
inline void run_everywhere(const Root& root) {
  with_every_network([&](const orrery::Options& options) {
    orrery::Runtime runtime(options);
    runtime.run(root);
    CHECK(runtime.dead_letters() == 0);
  });
}

/// Why the job fails that runs `root`.
inline std::string failure_of(const orrery::Options& options, const Root& root) {
  try {
    orrery::Runtime(options).run(root);
  } catch (const orrery::JobFailed& failure) {
    return failure.what();
  }
  return "it did not fail";
}

/// What awaiting `task` throws. The test fails unless that is an `Error`.
template <class Error = orrery::ActorError, class R>
orrery::Task<Error> error_of(orrery::Task<R> task) {
  try {
    co_await task;
  } catch (const Error& error) {
    co_return error;
  }
  throw std::logic_error("the task did not throw");
}

inline int last_node() { return orrery::node_count() - 1; }

}  // namespace test
