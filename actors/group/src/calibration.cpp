#include "calibration.hpp"

#include <orrery/actor.hpp>
#include <orrery/detail/tracing.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/net/detail/cores.hpp>
#include <orrery/node.hpp>
#include <orrery/options.hpp>

#include <algorithm>
#include <limits>
#include <string>

#include "loans.hpp"

namespace orrery::detail {
namespace {

constexpr std::size_t long_message = std::size_t{32} << 10U;

/// Roughly, in seconds of a core.
constexpr double cost_of_message = 0.3e-6;
constexpr double cost_of_switch = 2.5e-6;

struct Echo {
  std::string on(std::string sound) const { return sound; }
};

Task<double> one_way_seconds(Ref<Echo> echo, std::size_t bytes, int trips) {
  const std::string sound(bytes, '.');
  double best = std::numeric_limits<double>::infinity();
  for (int trip = 0; trip < trips; ++trip) {
    const Duration start = now();
    co_await echo.ask(sound);
    best = std::min(best, (now() - start).count() / 2);
  }
  co_return best;
}

/// A launcher binds a rank, whose own cores so say nothing of the others'.
bool nodes_take_turns() {
  return current_options().transport != Transport::mpi &&
         node_count() > net::detail::Cores::of_this_process().usable();
}

int far_node() { return (this_node() + (node_count() / 2)) % node_count(); }

}  // namespace

Task<HostTraits> host_traits() {
  // A trace has to hold the blocks themselves.
  if (node_count() == 1 || planned_fabric() != nullptr || is_traced() ||
      current_options().transport == Transport::mpi) {
    co_return HostTraits{};
  }
  const bool allows_loans = co_await can_lend_with(far_node());
  co_return HostTraits{allows_loans, nodes_take_turns()};
}

Task<graph::Speed> network_speed() {
  if (const graph::Fabric* fabric = planned_fabric()) {
    co_return graph::speed_of(*fabric);
  }
  const Ref<Echo> echo = spawn<Echo>(far_node());
  const double startup = co_await one_way_seconds(echo, 0, 8);
  const double whole = co_await one_way_seconds(echo, long_message, 6);
  echo.stop();
  // A disturbed measurement must not make bytes seem free.
  const double transfer = std::max(whole - startup, whole / 10);
  graph::Speed speed{.startup = startup, .per_byte = transfer / long_message};
  if (nodes_take_turns()) {
    // Each step then costs every node a switch of the core, however many messages it has.
    speed.startup = std::min(startup, cost_of_message);
    speed.per_hop = cost_of_switch;
  }
  co_return speed;
}

}  // namespace orrery::detail
