// What every transport promises about delivery. A job that ends without failing has met every
// `expect` on every node.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <random>
#include <thread>

#include "support/catch.hpp"
#include "support/networks.hpp"

using namespace orrery::net;
using namespace std::chrono_literals;
using namespace test;

namespace {

void run_everywhere(std::initializer_list<int> node_counts, const NodeMain& node_main) {
  for (const NetworkKind& kind : networks()) {
    for (const int nodes : node_counts) {
      if (!kind.takes(nodes)) continue;
      CAPTURE(kind.name, nodes);
      CHECK_NOTHROW(launch(kind.with_nodes(nodes), node_main));
    }
  }
}

/// Sends `message` in one of the three ways that there are.
void send_by(std::size_t way, Endpoint& endpoint, int destination, Bytes message) {
  if (way % 3 == 0) {
    std::byte* const place = endpoint.reserve(destination, message.size());
    expect(std::bit_cast<std::uintptr_t>(place) % 8 == 0, "a reservation is aligned");
    std::ranges::copy(message, place);
    endpoint.commit();
  } else if (way % 3 == 1) {
    endpoint.send(destination, message);
  } else {
    const std::size_t head = std::min<std::size_t>(message.size(), 13);
    endpoint.send(destination, message.first(head), message.subspan(head));
  }
}

}  // namespace

TEST_CASE("messages of every boundary size arrive intact") {
  std::vector<std::size_t> sizes{0, 1, 7, 8, 9, 55, 56, 57};
  for (std::size_t power = 64; power <= 1 << 20; power *= 4) {
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  }
  run_everywhere({1, 2}, [&](Endpoint& endpoint) {
    const int last = endpoint.node_count() - 1;
    for (std::size_t index = 0; index < 3 * sizes.size(); ++index) {
      const auto expected = pattern(sizes[index / 3], index);
      if (endpoint.node() == 0) send_by(index, endpoint, last, expected);
      if (endpoint.node() == last) {
        receive(endpoint, 1, [&](int source, Bytes message) {
          expect(source == 0, "the source is the sender");
          expect(std::bit_cast<std::uintptr_t>(message.data()) % 8 == 0, "a message is aligned");
          expect(same(message, expected), "the message is intact");
        });
        endpoint.send(0, {});
      }
      if (endpoint.node() == 0) receive(endpoint, 1);
    }
  });
}

TEST_CASE("a flood from all to all arrives exactly once and in order") {
  constexpr std::size_t count = 1500;
  const auto message = [](int source, int destination, std::size_t index) {
    const std::uint64_t seed = (index * 8 + source) * 8 + destination;
    const std::size_t limit = index % 200 == 7 ? 40'000 : index % 5 == 0 ? 600 : 60;
    return pattern(seed * 2654435761U % limit, seed);
  };
  run_everywhere({1, 2, 3, 5}, [&](Endpoint& endpoint) {
    std::vector<std::size_t> next(endpoint.node_count());
    Handler check([&](int source, Bytes bytes) {
      expect(next[source] < count, "nothing arrives twice");
      expect(same(bytes, message(source, endpoint.node(), next[source]++)), "order is kept");
    });
    std::minstd_rand random(endpoint.node() + 1);
    for (std::size_t index = 0; index < count; ++index) {
      for (int node = 0; node < endpoint.node_count(); ++node) {
        send_by(random(), endpoint, node, message(endpoint.node(), node, index));
      }
      if (random() % 100 == 0) endpoint.poll(check);
    }
    serve_until(endpoint, check, [&] { return std::ranges::min(next) == count; });
    endpoint.poll(check);
  });
}

TEST_CASE("floods sent from handlers, two-way and round a ring, do not deadlock") {
  constexpr std::uint32_t depth = 11;
  run_everywhere({1, 2, 3, 5}, [&](Endpoint& endpoint) {
    const int next = (endpoint.node() + 1) % endpoint.node_count();
    const auto padding = pattern(700, 1);
    std::uint32_t leaves = 0;
    endpoint.send(next, bytes_of(depth));
    receive(endpoint, (2U << depth) - 1, [&](int, Bytes message) {
      const auto level = value_in<std::uint32_t>(message);
      if (level == 0) {
        ++leaves;
        return;
      }
      endpoint.send(next, bytes_of(level - 1));
      endpoint.send(next, bytes_of(level - 1), padding);
      expect(value_in<std::uint32_t>(message) == level, "sending leaves the message alone");
    });
    expect(leaves == 1U << depth, "every leaf of the tree arrives");
  });
}

TEST_CASE("a stalled receiver holds up nobody else, and its sender can see the backlog") {
  constexpr std::size_t count = 3000;
  const auto body = pattern(1000, 2);
  // Node 1 stalls for as long as it is told, and node 2 echoes. An empty message ends each.
  const auto stall = [&](Endpoint& endpoint) {
    std::size_t next = 0;
    bool ended = false;
    Handler handler([&](int, Bytes message) {
      if (message.empty()) {
        ended = true;
      } else if (message.size() == sizeof(Time)) {
        const auto length = value_in<Time>(message);
        endpoint.has_virtual_time() ? endpoint.charge(length) : std::this_thread::sleep_for(length);
      } else {
        expect(value_in<std::size_t>(message) == next++ % count, "order is kept");
      }
    });
    serve_until(endpoint, handler, [&] { return ended; });
    expect(next != 0 && next % count == 0, "everything arrives");
  };
  const auto echo = [](Endpoint& endpoint) {
    for (bool ended = false; !ended;) {
      receive(endpoint, 1, [&](int, Bytes message) {
        ended = message.empty();
        if (!ended) endpoint.send(0, message);
      });
    }
  };
  // False if the stall was over too soon to show anything, as it may be on a busy machine.
  const auto outlasts_others = [&](Endpoint& endpoint, Time length) {
    const Time end = endpoint.now() + length;
    endpoint.send(1, bytes_of(length));
    for (std::size_t index = 0; index < count; ++index) endpoint.send(1, bytes_of(index), body);
    const std::size_t backlog = endpoint.backlog(1);
    expect(backlog < 2 * count * body.size(), "the backlog is no more than was sent");
    expect(endpoint.backlog(2) == 0 && endpoint.backlog() == backlog, "others have none");
    for (int trip = 0; trip < 20; ++trip) {
      endpoint.send(2, bytes_of(trip));
      receive(endpoint, 1);
    }
    const bool in_time = endpoint.now() < end;
    expect(!in_time || backlog > 0, "what has no room is counted");
    Handler none([](int, Bytes) { expect(false, "nothing more arrives"); });
    serve_until(endpoint, none, [&] { return endpoint.backlog() == 0; });
    return in_time;
  };
  run_everywhere({3}, [&](Endpoint& endpoint) {
    if (endpoint.node() == 1) stall(endpoint);
    if (endpoint.node() == 2) echo(endpoint);
    if (endpoint.node() != 0) return;
    for (Time length = 100ms; !outlasts_others(endpoint, length); length *= 4) {
      expect(length < 5s, "another pair gets on during a stall");
    }
    endpoint.send(1, {});
    endpoint.send(2, {});
  });
}

TEST_CASE("a reservation that is not committed is dropped") {
  run_everywhere({1, 2}, [](Endpoint& endpoint) {
    const int last = endpoint.node_count() - 1;
    const std::vector<std::size_t> sizes{8, 200, 5000, 400'000};
    if (endpoint.node() == 0) {
      for (const std::size_t dropped : sizes) {
        for (const std::size_t size : sizes) {
          std::fill_n(endpoint.reserve(last, dropped), dropped, std::byte{0xff});
          send_by(dropped, endpoint, last, pattern(size, size));
        }
      }
    }
    if (endpoint.node() != last) return;
    std::size_t index = 0;
    receive(endpoint, sizes.size() * sizes.size(), [&](int, Bytes message) {
      const std::size_t size = sizes[index++ % sizes.size()];
      expect(same(message, pattern(size, size)), "only what was committed arrives");
    });
  });
}

TEST_CASE("a lent body comes back once, and may be placed in the receiver's memory") {
  struct Placer : Receiver {
    std::vector<std::byte> body;
    std::uint64_t arrived = 0;

    std::byte* place(int /*source*/, Bytes /*head*/, std::size_t size) override {
      body.resize(size);
      return body.data();
    }
    void placed(int /*source*/, Bytes head) override {
      expect(head.size() == 8 && value_in<std::uint64_t>(head) == body.size(), "the head is kept");
      expect(same(body, pattern(body.size(), arrived++)), "the body is intact");
    }
    void receive(int source, Bytes message) override {
      body.assign(message.begin() + 8, message.end());
      placed(source, message.first(8));
    }
  };
  const std::vector<std::uint64_t> sizes{0, 100, 3'000'000, 40, 70'000};
  run_everywhere({2}, [&](Endpoint& endpoint) {
    Placer placer;
    if (endpoint.node() == 1) {
      return serve_until(endpoint, placer, [&] { return placer.arrived == sizes.size(); });
    }
    std::vector<std::vector<std::byte>> bodies(sizes.size());
    std::size_t returned = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      bodies[index] = pattern(sizes[index], index);
      endpoint.lend(1, bytes_of(sizes[index]), bodies[index], [&, index] {
        std::ranges::fill(bodies[index], std::byte{0});
        ++returned;
      });
    }
    serve_until(endpoint, placer, [&] { return endpoint.backlog() == 0; });
    expect(returned == sizes.size(), "each body comes back once");
  });
}

TEST_CASE("unusual doubles arrive bit for bit") {
  using Limits = std::numeric_limits<double>;
  const std::array values{1e-310, -0.0, Limits::infinity(), Limits::denorm_min(),
                          std::bit_cast<double>(0x7ff4'dead'beef'0001U)};
  run_everywhere({2}, [&](Endpoint& endpoint) {
    endpoint.send(1 - endpoint.node(), bytes_of(values));
    receive(endpoint, 1, [&](int, Bytes message) {
      expect(same(message, bytes_of(values)), "the bits are the same");
    });
  });
}

TEST_CASE("a buffer travels as a ticket where the transport says that it can") {
  run_everywhere({1, 2}, [](Endpoint& endpoint) {
    const int next = (endpoint.node() + 1) % endpoint.node_count();
    const auto expected = pattern(100'000, 5);
    RawBuffer buffer = endpoint.allocate(expected.size());
    expect(buffer.size() == expected.size(), "a buffer has the size asked for");
    expect(std::bit_cast<std::uintptr_t>(buffer.data()) % 64 == 0, "a buffer is aligned");
    expect(!endpoint.can_hand_over(RawBuffer(8), next), "the heap's bytes have to be sent");
    if (endpoint.can_hand_over(buffer, endpoint.node())) {
      expect(endpoint.can_hand_over(buffer, next) == endpoint.shares_memory_with(next),
             "it can pass to just those nodes that share memory with this one");
    }
    std::ranges::copy(expected, buffer.data());
    if (endpoint.can_hand_over(buffer, next)) {
      endpoint.send(next, bytes_of(endpoint.hand_over(std::move(buffer))));
    } else {
      endpoint.send(next, {buffer.data(), buffer.size()});
    }
    receive(endpoint, 1, [&](int, Bytes message) {
      RawBuffer taken;
      if (message.size() == sizeof(BufferTicket)) {
        taken = endpoint.take_over(value_in<BufferTicket>(message));
        message = {taken.data(), taken.size()};
      }
      expect(same(message, expected), "the buffer is intact");
    });
  });
}

TEST_CASE("wait returns at its deadline, and after a wake") {
  run_everywhere({1, 2}, [](Endpoint& endpoint) {
    const Time deadline = endpoint.now() + 20ms;
    int waits = 0;
    for (; endpoint.now() < deadline; ++waits) endpoint.wait(deadline);
    expect(waits < 10, "wait does not keep returning early");
    endpoint.wait(Time::zero());
    endpoint.wake();
    endpoint.wait();
  });
}

TEST_CASE("a node's backlog is sent after it returns, unless its receiver has returned too") {
  const auto body = pattern(500'000, 3);
  run_everywhere({3}, [&](Endpoint& endpoint) {
    for (int copy = 0; copy < 4; ++copy) {
      if (endpoint.node() != 0 && endpoint.node() != 2) continue;
      endpoint.send(1, body);
      endpoint.send(2 - endpoint.node(), body);
    }
    if (endpoint.node() != 1) return;
    receive(endpoint, 8, [&](int, Bytes message) { expect(same(message, body), "it is intact"); });
  });
}

TEST_CASE("a failure on any node reaches all, with its first cause") {
  const std::vector<NodeMain> faults{
      [](Endpoint& endpoint) { endpoint.fail("the first cause"); },
      [](Endpoint&) { throw std::runtime_error("the first cause"); },
      [](Endpoint& endpoint) {
        endpoint.send(endpoint.node(), {});
        try {
          receive(endpoint, 1, [](int, Bytes) { throw std::runtime_error("the first cause"); });
        } catch (const std::runtime_error& error) {
          endpoint.fail(error.what());
        }
      }};
  for (const NetworkKind& kind : networks()) {
    if (!kind.takes(3)) continue;
    for (const NodeMain& fault : faults) {
      for (const int culprit : {0, 2}) {
        CAPTURE(kind.name, culprit);
        const auto node_main = [&](Endpoint& endpoint) {
          if (endpoint.node() == culprit) fault(endpoint);
          try {
            receive(endpoint, 1);
          } catch (const JobFailed&) {
            endpoint.fail("a later cause");
          }
        };
        CHECK_THROWS_MATCHES(launch(kind.with_nodes(3), node_main), JobFailed,
                             Catch::Predicate<JobFailed>([](const JobFailed& error) {
                               const std::string_view text = error.what();
                               return text.substr(0, text.find('\n')).ends_with("the first cause");
                             }));
      }
    }
  }
}

TEST_CASE("a network that is dropped without a join ends its nodes") {
  for (const NetworkKind& kind : networks()) {
    // The other ranks of an MPI job serve one such network, and then exit.
    if (kind.options.transport == Transport::mpi) continue;
    CAPTURE(kind.name);
    auto network = Network::start(kind.with_nodes(3), [](Endpoint& endpoint) {
      endpoint.send(0, {});
      receive(endpoint, 1);
    });
    receive(network->endpoint(), 2);
    CHECK_NOTHROW(network.reset());
  }
}
