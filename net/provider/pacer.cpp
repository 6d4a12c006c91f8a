#include "pacer.hpp"

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace orrery::provider {

Pacer::Pacer(const Job& job) : fabric_(graph::parse_fabric(job.fabric, job.size)), node_(job.rank) {
  if (node_ < 0 || node_ >= job.size) {
    throw std::invalid_argument(
        "ORRERY_FI_FABRIC is set, but this process has no rank; start it with orrery mpiexec");
  }
  for (const graph::NodeKill& kill : fabric_.kills) {
    if (kill.node == node_) at(net::HostClock::now() + kill.time, [] { std::raise(SIGKILL); });
  }
}

Moment& Pacer::free_at(std::map<graph::Link, Moment>& ports, graph::Link link) const {
  return ports[fabric_.topology.ports_per_node() > 1 ? link : 0];
}

Timing Pacer::depart(int destination, Toll toll) {
  const Moment now = net::HostClock::now();
  fabric_.topology.route(node_, destination, 0, route_);
  net::Time hops{};
  double slowness = 1;
  for (const graph::Link link : route_) {
    hops += links_.hop(link);
    slowness = std::max(slowness, links_.slowness(link));
  }
  const net::Time transfer = net::emulation::stretched(fabric_.transfer_time(toll.bytes), slowness);

  Moment& port = free_at(outputs_, route_.front());
  const Moment head_leaves =
      std::max(now, port) + (toll.pays_startup ? fabric_.startup : net::Time());
  port = head_leaves + transfer;
  return {head_leaves + hops, transfer};
}

// The port is booked only when the head arrives, so that it serves packets in the model's order
// and not in the order in which their senders happened to run.
void Pacer::arrive(int source, Timing timing, std::function<void(Moment, Moment)> booked) {
  const graph::Link link = crosses_links(source) ? fabric_.topology.route(source, node_).back() : 0;
  at(timing.head_arrives, [this, link, timing, booked = std::move(booked)] {
    Moment& port = free_at(inputs_, link);
    const Moment start = std::max(timing.head_arrives, port);
    port = start + timing.transfer;
    booked(start, port);
  });
}

void Pacer::at(Moment moment, std::function<void()> action) {
  agenda_.emplace(moment, std::move(action));
}

void Pacer::run_what_is_due() {
  if (agenda_.empty()) return;
  const Moment now = net::HostClock::now();
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    agenda_.extract(agenda_.begin()).mapped()();
  }
}

}  // namespace orrery::provider
