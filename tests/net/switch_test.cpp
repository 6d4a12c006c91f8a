// How nodes live on the emulated switch: their clocks, the shuffle, and the ways in which they
// fail.

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <thread>
#include <tuple>

#include "support/catch.hpp"
#include "support/networks.hpp"

using namespace orrery::net;
using namespace std::chrono_literals;
using namespace test;
using Catch::Contains;

namespace {

/// A short message takes exactly 1 µs.
Options crossbar(int nodes, std::optional<std::uint64_t> shuffle = {}) {
  return {.nodes = nodes,
          .transport = Transport::emulated_switch,
          .fabric = "crossbar,startup=1us,hop=0,bandwidth=1TB/s",
          .shuffle = shuffle};
}

SwitchReport run(const Options& options, const NodeMain& node_main) {
  const auto network = Network::start(options, node_main);
  node_main(network->endpoint());
  network->join();
  return network->report().value();
}

/// Who received from whom, and when, in a random cascade of messages.
std::vector<std::tuple<int, int, Time>> cascade(const Options& options) {
  std::vector<std::tuple<int, int, Time>> log;
  launch(options, [&](Endpoint& endpoint) {
    const auto forward = [&](int hops) {
      const auto destination = static_cast<int>(log.size() * 7 + hops) % endpoint.node_count();
      endpoint.send(destination, bytes_of(hops), pattern(log.size() * 97 % 5000, 0));
    };
    Handler relay([&](int source, Bytes message) {
      log.emplace_back(source, endpoint.node(), endpoint.now());
      if (const int hops = value_in<int>(message); hops > 1) forward(hops - 1);
    });
    forward(40);
    while (endpoint.now() < 100s) {
      if (endpoint.poll(relay) == 0) endpoint.wait(100s);
    }
  });
  REQUIRE(std::ssize(log) == 40 * options.nodes);
  return log;
}

}  // namespace

TEST_CASE("the same options give the same run, event for event, and another seed another") {
  for (const NetworkKind& kind : emulated_networks()) {
    CAPTURE(kind.name);
    Options options = kind.with_nodes(5);
    CHECK(cascade(options) == cascade(options));
    options.shuffle = 7;
    const auto shuffled = cascade(options);
    CHECK(cascade(options) == shuffled);
    options.shuffle = 8;
    CHECK(cascade(options) != shuffled);
  }
}

TEST_CASE("shuffling reaches every legal order, and no other") {
  constexpr std::size_t legal_orders = 12;
  std::set<std::string> orders;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    std::string order;
    launch(crossbar(4, seed), [&](Endpoint& endpoint) {
      const std::array<std::string, 4> letters{"", "ab", "x", ""};
      for (const char letter : letters[endpoint.node()]) endpoint.send(0, bytes_of(letter));
      // The letter z starts after a and b, and has further to go, but may overtake them.
      if (endpoint.node() == 1) endpoint.send(3, {});
      if (endpoint.node() == 3) {
        receive(endpoint, 1, [&](int, Bytes) { endpoint.send(0, bytes_of('z')); });
      }
      if (endpoint.node() == 0) {
        receive(endpoint, 4, [&](int, Bytes message) { order += value_in<char>(message); });
      }
    });
    REQUIRE(order.find('a') < order.find('b'));
    orders.insert(order);
  }
  CHECK(orders.size() == legal_orders);
}

TEST_CASE("charged time delays one node, and what it sends afterwards") {
  std::vector<Time> arrivals;
  Time late_reading{};
  const SwitchReport report = run(crossbar(3), [&](Endpoint& endpoint) {
    if (endpoint.node() == 0) {
      endpoint.send(1, {});
      endpoint.charge(5ms);
      endpoint.send(1, {});
      receive(endpoint, 1, [&](int, Bytes) { late_reading = endpoint.now(); });
    } else if (endpoint.node() == 1) {
      receive(endpoint, 2, [&](int, Bytes) { arrivals.push_back(endpoint.now()); });
      endpoint.charge(1s);
    } else {
      endpoint.send(0, {});
    }
  });
  CHECK(arrivals == std::vector<Time>{1us, 5001us});
  CHECK(late_reading == 5ms);
  CHECK(report.virtual_seconds == Approx(1.005001));
  CHECK_THROWS_WITH(launch(crossbar(1), [](Endpoint& endpoint) { endpoint.charge(-1ns); }),
                    Contains("negative"));
}

TEST_CASE("a deadline is met exactly, and one that was not needed leaves no trace") {
  const SwitchReport report = run(crossbar(2), [](Endpoint& endpoint) {
    endpoint.wait(24h);
    if (endpoint.node() == 0) return endpoint.send(1, {});
    expect(endpoint.now() == 24h, "a day passes at once");
    endpoint.wait(48h);
  });
  CHECK(report.virtual_seconds == 86400.000001);
}

TEST_CASE("a node that only ever polls does not stop the clock") {
  launch(crossbar(2), [](Endpoint& endpoint) {
    endpoint.send(1 - endpoint.node(), {});
    Handler ignore([](int, Bytes) {});
    while (endpoint.poll(ignore) == 0) {
    }
    CHECK(endpoint.now() == 1us);
    while (endpoint.now() < 1ms) endpoint.poll(ignore);
  });
}

TEST_CASE("messages out of band are free, and wait until the program's have been handled") {
  std::vector<std::pair<char, Time>> received;
  const SwitchReport report = run(crossbar(2), [&](Endpoint& endpoint) {
    if (endpoint.node() == 0) {
      endpoint.send_out_of_band(1, bytes_of('a'));
      endpoint.send(1, bytes_of('m'));
      endpoint.send_out_of_band(1, bytes_of('b'));
      return;
    }
    receive(endpoint, 3, [&](int, Bytes message) {
      received.emplace_back(value_in<char>(message), endpoint.now());
    });
  });
  CHECK(received == std::vector<std::pair<char, Time>>{{'m', 1us}, {'a', 1us}, {'b', 1us}});
  CHECK(report.messages == 1);
  CHECK(report.bytes == 1);
}

TEST_CASE("a job in which all wait is stuck, unless one expects a wake") {
  CHECK_THROWS_WITH(launch(crossbar(12),
                           [](Endpoint& endpoint) {
                             if (endpoint.node() > 1) receive(endpoint, 1);
                           }),
                    Contains("stuck") && Contains("2, 3, 4, 5, 6, 7, 8, 9 and 2 more"));

  const SwitchReport report = run(crossbar(3), [](Endpoint& endpoint) {
    std::atomic<bool> done = false;
    endpoint.expect_wake(true);
    const std::jthread outside([&] {
      std::this_thread::sleep_for(20ms);
      done = true;
      endpoint.wake();
    });
    while (!done) endpoint.wait();
    endpoint.expect_wake(false);
  });
  CHECK(report.virtual_seconds == 0);
}

TEST_CASE("a kill fails the job at its time, unwinds every node, and says how to repeat it") {
  struct Farewell {
    int& count;
    ~Farewell() { ++count; }
  };
  int unwound = 0;
  Time last_turn{};
  const NodeMain tick = [&](Endpoint& endpoint) {
    const Farewell farewell{unwound};
    for (last_turn = 0ns; endpoint.now() < 10ms; last_turn = endpoint.now()) {
      endpoint.wait(endpoint.now() + 1ms);
    }
  };
  Options options{
      .transport = Transport::emulated_switch, .fabric = "mesh:2x2, kill=3@2.5ms", .shuffle = 42};
  CHECK_THROWS_WITH(launch(options, tick),
                    "node 3 was killed at 0.002500000 s of virtual time\nTo repeat this run: "
                    "--transport switch --nodes 4 --fabric mesh:2x2,kill=3@2.5ms --shuffle 42");
  CHECK(unwound == 4);
  CHECK(last_turn == 2ms);

  options.fabric = "mesh:2x2,kill=3@11ms";
  CHECK(run(options, tick).virtual_seconds == 0.01);
  CHECK_THROWS_WITH(launch(options, [](Endpoint& endpoint) { endpoint.charge(12ms); }),
                    Contains("node 3 was killed"));
}

TEST_CASE("nodes that wait inside catch blocks keep their own exceptions") {
  launch(crossbar(4), [](Endpoint& endpoint) {
    try {
      try {
        throw std::runtime_error(std::to_string(endpoint.node()));
      } catch (const std::runtime_error&) {
        endpoint.wait((1 + endpoint.node()) * 1ms);
        throw;
      }
    } catch (const std::runtime_error& error) {
      CHECK(error.what() == std::to_string(endpoint.node()));
    }
  });
}

TEST_CASE("a node has a stack of several megabytes") {
  launch(crossbar(3), [](Endpoint& endpoint) {
    std::array<std::byte, 4 << 20> local{};
    local.front() = local.back() = static_cast<std::byte>(endpoint.node());
    endpoint.send(endpoint.node(), local);
    receive(endpoint, 1, [&](int, Bytes message) { CHECK(same(message, local)); });
  });
}

TEST_CASE("a bad fabric, or a message to no node, is refused") {
  CHECK_THROWS_AS(
      launch({.nodes = 5, .transport = Transport::emulated_switch, .fabric = "mesh:2x2"},
             [](Endpoint&) {}),
      std::invalid_argument);
  CHECK_THROWS_WITH(launch(crossbar(2), [](Endpoint& endpoint) { endpoint.send(2, {}); }),
                    Contains("to node 2, in a job of 2 nodes"));
}
