#include "calibration.hpp"

#include <orrery/actor.hpp>
#include <orrery/detail/tracing.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/node.hpp>

#include <algorithm>
#include <limits>
#include <string>

namespace orrery::detail {
namespace {

constexpr std::size_t long_message = std::size_t{32} << 10U;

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

}  // namespace

Task<graph::Speed> network_speed() {
  if (const graph::Fabric* fabric = planned_fabric()) {
    co_return graph::speed_of(*fabric);
  }
  const Ref<Echo> echo = spawn<Echo>((this_node() + node_count() / 2) % node_count());
  const double startup = co_await one_way_seconds(echo, 0, 8);
  const double whole = co_await one_way_seconds(echo, long_message, 6);
  echo.stop();
  // A disturbed measurement must not make bytes seem free.
  const double transfer = std::max(whole - startup, whole / 10);
  co_return graph::Speed{.startup = startup, .per_byte = transfer / long_message};
}

}  // namespace orrery::detail
