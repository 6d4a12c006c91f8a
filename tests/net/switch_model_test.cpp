// The times that the fabrics give, against arithmetic done by hand and against queueing theory.

#include <orrery/graph/fabric.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/networks.hpp"

using namespace orrery;
using namespace orrery::net;
using namespace std::chrono_literals;
using namespace test;

namespace {

struct Send {
  int source;
  int destination;
  std::size_t bytes;
  Time time{};
};

struct Outcome {
  std::vector<Time> arrivals;  ///< One for each send.
  SwitchReport report;

  Time last() const { return std::ranges::max(arrivals); }
};

/// Carries out `sends`, which are in order of time and of at least 8 bytes.
Outcome emulate(const std::string& fabric, int nodes, const std::vector<Send>& sends) {
  std::vector<std::vector<std::size_t>> outgoing(nodes);
  std::vector<std::size_t> incoming(nodes);
  for (std::size_t index = 0; index < sends.size(); ++index) {
    outgoing[sends[index].source].push_back(index);
    ++incoming[sends[index].destination];
  }
  std::vector<Time> arrivals(sends.size());
  const NodeMain node_main = [&](Endpoint& endpoint) {
    Handler note([&](int, Bytes message) {
      arrivals[value_in<std::size_t>(message)] = endpoint.now();
      --incoming[endpoint.node()];
    });
    for (const std::size_t index : outgoing[endpoint.node()]) {
      const Send& send = sends[index];
      while (endpoint.now() < send.time) {
        endpoint.wait(send.time);
        endpoint.poll(note);
      }
      std::ranges::copy(bytes_of(index), endpoint.reserve(send.destination, send.bytes));
      endpoint.commit();
    }
    serve_until(endpoint, note, [&] { return incoming[endpoint.node()] == 0; });
  };
  const auto network = Network::start(
      {.nodes = nodes, .transport = Transport::emulated_switch, .fabric = fabric}, node_main);
  node_main(network->endpoint());
  network->join();
  return {arrivals, network->report().value()};
}

/// A byte a nanosecond.
std::string timed(const std::string& shape) {
  return shape + ",startup=10us,hop=100ns,bandwidth=1GB/s";
}

const std::vector<std::string> shapes_of_16{"crossbar",
                                            "multistage:4",
                                            "multistage:2,paths=1",
                                            "multistage:4,blocked=camp",
                                            "token:4",
                                            "ring",
                                            "mesh:4x4",
                                            "torus:4x4",
                                            "hypercube:4"};

}  // namespace

TEST_CASE("a message alone takes startup + links * hop + bytes / bandwidth") {
  // From node 0 to node 15.
  const std::vector links{2, 4, 5, 4, 6, 1, 6, 2, 4};
  for (std::size_t shape = 0; shape < links.size(); ++shape) {
    const std::string fabric = timed(shapes_of_16[shape]);
    for (const std::size_t bytes : {8, 1000, 1'000'003}) {
      CAPTURE(fabric, bytes);
      const Time expected = 10us + links[shape] * 100ns + Time(bytes);
      CHECK(emulate(fabric, 16, {{0, 15, bytes}}).last() == expected);
      CHECK(graph::parse_fabric(fabric, 16).message_time(0, 15, bytes) == expected);
    }
  }
  CHECK(emulate("myrinet", 2, {{0, 1, 338'000}}).last() == 8ms + 11200ns);
  CHECK(emulate(timed("crossbar"), 1, {{0, 0, 1000}}).last() == 0ns);
}

TEST_CASE("the manual's example") {
  const auto [arrivals, report] = emulate(timed("mesh:2x3"), 6, {{0, 2, 20'000}, {1, 5, 5'000}});
  CHECK(arrivals == std::vector<Time>{35200ns, 20200ns});
  CHECK(to_string(report) ==
        "switch: virtual_seconds 0.000035200, 2 messages, 25000 bytes; the busiest links:\n"
        "  node 1 -> node 2: 25000 bytes, busy 71.0% of the time\n"
        "  node 0 -> node 1: 20000 bytes, busy 56.8% of the time\n"
        "  node 2 -> node 5: 5000 bytes, busy 14.2% of the time\n");
  CHECK(std::reduce(report.link_bytes.begin(), report.link_bytes.end()) == 50'000);
}

TEST_CASE("a port sends one message at a time, but a hypercube's node has one for each dimension") {
  const std::vector<Send> sends{{0, 1, 5000}, {0, 2, 5000}, {0, 1, 5000}};
  CHECK(emulate(timed("mesh:2x2"), 4, sends).arrivals ==
        std::vector<Time>{15100ns, 30100ns, 45100ns});
  CHECK(emulate(timed("hypercube:2"), 4, sends).arrivals ==
        std::vector<Time>{15100ns, 15100ns, 30100ns});

  const std::vector<Send> gather{{1, 0, 5000}, {2, 0, 5000}};
  CHECK(emulate(timed("mesh:2x2"), 4, gather).arrivals == std::vector<Time>{15100ns, 20100ns});
  CHECK(emulate(timed("hypercube:2"), 4, gather).arrivals == std::vector<Time>{15100ns, 15100ns});
}

TEST_CASE("two messages take longer exactly if they share a link") {
  for (const std::string& shape : shapes_of_16) {
    const graph::Fabric fabric = graph::parse_fabric(timed(shape), 16);
    if (fabric.topology.path_count() > 1 && fabric.when_blocked != graph::WhenBlocked::camp) {
      continue;
    }
    std::minstd_rand random(1);
    int sharing = 0;
    for (int trial = 0; trial < 60; ++trial) {
      std::vector<int> nodes(16);
      std::iota(nodes.begin(), nodes.end(), 0);
      std::ranges::shuffle(nodes, random);
      // Only on a crossbar does it take one destination for two messages to meet.
      const Send first{nodes[0], nodes[1], 50'000};
      const Send second{nodes[2], nodes[shape == "crossbar" && trial % 2 == 0 ? 1 : 3], 50'000};
      const auto route = fabric.topology.route(first.source, first.destination);
      const bool share =
          std::ranges::find_first_of(
              route, fabric.topology.route(second.source, second.destination)) != route.end();
      const Time alone = std::max(fabric.message_time(first.source, first.destination, 50'000),
                                  fabric.message_time(second.source, second.destination, 50'000));
      const Time taken = emulate(timed(shape), 16, {first, second}).last();
      CAPTURE(shape, nodes);
      REQUIRE((share ? taken > alone + 48us : taken == alone));
      sharing += share ? 1 : 0;
    }
    CAPTURE(shape);
    CHECK(sharing > 0);
  }
}

TEST_CASE("a shift on a mesh takes as long as its heaviest link") {
  for (int shift = 1; shift < 16; ++shift) {
    std::vector<Send> sends;
    sends.reserve(16);
    for (int node = 0; node < 16; ++node) sends.push_back({node, (node + shift) % 16, 1000});
    CHECK(emulate(timed("mesh:1x16") + ",hop=0", 16, sends).last() ==
          10us + std::min(shift, 16 - shift) * 1us);
  }
}

TEST_CASE("heavy traffic drains from every fabric, no faster than its busiest link allows") {
  std::minstd_rand random(2);
  std::vector<Send> sends;
  for (int step = 0; step < 60; ++step) {
    for (int node = 0; node < 16; ++node) {
      // The first steps close a cycle of worms round each ring.
      const int distance = step < 8 ? step + 1 : 1 + static_cast<int>(random() % 15);
      sends.push_back({node, (node + distance) % 16, 8 + random() % 4000});
    }
  }
  for (const std::string& shape : shapes_of_16) {
    for (const std::string delays : {",startup=0,hop=0", ",startup=100ns"}) {
      CAPTURE(shape, delays);
      const Outcome outcome = emulate(timed(shape) + delays, 16, sends);
      const Time busiest(std::ranges::max(outcome.report.link_bytes));
      CHECK(outcome.last() >= busiest);
      CHECK(outcome.last() < 5 * busiest);
    }
  }
}

TEST_CASE("a blocked message holds up its sender on a crossbar, but not behind a token") {
  const std::vector<Send> sends{{0, 2, 100'000}, {1, 2, 1000, 1us}, {1, 3, 1000, 1us}};
  CHECK(emulate(timed("crossbar"), 4, sends).arrivals ==
        std::vector<Time>{110200ns, 111200ns, 122300ns});
  CHECK(emulate(timed("token:4"), 4, sends).arrivals ==
        std::vector<Time>{110200ns, 111200ns, 23200ns});
}

TEST_CASE("campers are served in rotation, whenever they came") {
  const std::vector<Send> sends{
      {2, 0, 100'000}, {1, 0, 1000, 1us}, {4, 0, 1000, 2us}, {3, 0, 1000, 3us}};
  for (const std::string shape : {"crossbar", "multistage:8,blocked=camp"}) {
    CHECK(emulate(timed(shape), 5, sends).arrivals ==
          std::vector<Time>{110200ns, 113200ns, 112200ns, 111200ns});
  }
}

TEST_CASE("a rejected sender gets through on an alternate path") {
  // Nodes 0 and 4 share a first element, and then the way to the element of nodes 1 and 2.
  CHECK(
      emulate(timed("multistage:4,paths=1"), 16, {{0, 1, 100'000}, {4, 2, 1000, 1us}}).arrivals[1] >
      110us);

  // Nodes 0 and 1 leave different first elements by the same output, and meet after the second.
  const std::vector<Send> sends{{0, 2, 100'000}, {1, 3, 1000, 1us}};
  const Outcome retried = emulate(timed("multistage:4"), 16, sends);
  CHECK(retried.report.rejected_messages == 1);
  CHECK(retried.arrivals[1] < 13us);
  CHECK(emulate(timed("multistage:4,blocked=camp"), 16, sends).arrivals[1] > 110us);
}

TEST_CASE("a slow route slows its own links, in one direction") {
  for (const std::string& shape : shapes_of_16) {
    CAPTURE(shape);
    const Outcome plain = emulate(timed(shape), 16, {{0, 1, 1000}});
    const std::string fabric = timed(shape) + ",slow=0-1:10";
    const Outcome slow = emulate(fabric, 16, {{0, 1, 1000}});
    CHECK(slow.last() - 10us == 10 * (plain.last() - 10us));
    CHECK(slow.report.busiest_links.at(0).utilisation ==
          Approx(10e-6 / slow.report.virtual_seconds));
  }
  CHECK(emulate(timed("ring") + ",slow=0-1:10", 4, {{1, 0, 1000}}).last() == 11100ns);
}

TEST_CASE("a crossbar saturates where Karol, Hluchyj and Morgan say") {
  const auto [ports, throughput] =
      GENERATE(table<int, double>({{2, 0.75}, {4, 0.655}, {8, 0.618}}));
  // A node's messages to itself would bypass the crossbar, so senders and receivers are distinct.
  const int slots = 60'000 / ports;
  std::mt19937 random(3);
  std::vector<Send> sends;
  for (int slot = 0; slot < slots; ++slot) {
    for (int input = 0; input < ports; ++input) {
      sends.push_back({input, ports + static_cast<int>(random() % ports), 8});
    }
  }
  const Outcome outcome = emulate("crossbar,startup=0,hop=0,bandwidth=8MB/s", 2 * ports, sends);
  // No queue can run dry in this time.
  const auto carried =
      std::ranges::count_if(outcome.arrivals, [&](Time time) { return time <= slots * 1us; });
  CAPTURE(ports);
  CHECK(static_cast<double>(carried) / (slots * ports) == Approx(throughput).epsilon(0.02));
}

TEST_CASE("a multistage fabric accepts as many first tries as Patel says") {
  const auto [ports, stages] = GENERATE(table<int, int>({{2, 6}, {4, 3}, {8, 2}}));
  constexpr int nodes = 64;
  std::mt19937 random(4);
  std::vector<Send> sends;
  for (int round = 0; round < 500; ++round) {
    for (int node = 0; node < nodes; ++node) {
      const int other = (node + 1 + static_cast<int>(random() % (nodes - 1))) % nodes;
      sends.push_back({node, other, 100, round * 1ms});
    }
  }
  const SwitchReport report =
      emulate(timed("multistage:" + std::to_string(ports)) + ",paths=1", nodes, sends).report;

  double passed = 1;
  for (int stage = 0; stage < stages; ++stage) passed = 1 - std::pow(1 - passed / ports, ports);
  const auto accepted = static_cast<double>(report.messages - report.rejected_messages);
  CAPTURE(ports);
  CHECK(accepted / static_cast<double>(sends.size()) == Approx(passed).epsilon(0.02));
}
