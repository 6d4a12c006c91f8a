#include "scale.hpp"

#include <orrery/net/network.hpp>

#include <unistd.h>

#include <fstream>
#include <vector>

namespace bench::transport {
namespace {

using namespace orrery::net;

constexpr int many = 64;

struct Counter : Receiver {
  int count = 0;

  void receive(int /*source*/, std::span<const std::byte> /*message*/) override { ++count; }
};

/// Every node sends `count` messages of 1 KiB to every node, one to each at a time.
void exchange(Endpoint& endpoint, int count) {
  const std::vector<std::byte> message(1024);
  Counter counter;
  for (int round = 1; round <= count; ++round) {
    for (int node = 0; node < endpoint.node_count(); ++node) endpoint.send(node, message);
    while (counter.count < round * endpoint.node_count()) {
      if (endpoint.poll(counter) == 0) endpoint.wait();
    }
  }
}

/// The seconds of a poll that finds nothing, once every peer has spoken and fallen silent.
double empty_poll(int nodes) {
  constexpr int polls = 4'000'000;
  const auto speak = [](Endpoint& endpoint) { exchange(endpoint, 20); };
  const auto network = Network::start({.nodes = nodes}, speak);
  Endpoint& endpoint = network->endpoint();
  speak(endpoint);
  Counter counter;
  const auto poll = [&] {
    for (int count = 0; count < polls; ++count) endpoint.poll(counter);
  };
  poll();
  const double seconds = seconds_of(poll);
  network->join();
  return seconds / polls;
}

double resident_mib() {
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize() / (1 << 20);
}

/// What a network of threads adds to this process, after `count` messages on every ring.
double mib_after(int count) {
  const double before = resident_mib();
  const auto speak = [count](Endpoint& endpoint) { exchange(endpoint, count); };
  const auto network = Network::start({.nodes = many}, speak);
  speak(network->endpoint());
  const double after = resident_mib();
  network->join();
  return after - before;
}

}  // namespace

void measure_scale(Report& report) {
  if (const std::string name = "memory of 64 nodes"; report.wants(name)) {
    report.add({.name = name,
                .figures = {{"one_message_a_ring_mib", mib_after(1)},
                            {"every_ring_lapped_mib", mib_after(150)}}});
  }
  if (const std::string name = "empty poll among 64 nodes"; report.wants(name)) {
    const Peer few{"among 2", [] { return empty_poll(2); }};
    report.add(compare(name, {}, [] { return empty_poll(many); }, {few}, 5));
  }
}

}  // namespace bench::transport
