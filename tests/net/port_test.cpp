#include <orrery/net/port.hpp>

#include <algorithm>
#include <atomic>
#include <limits>
#include <thread>

#include "support/catch.hpp"
#include "support/networks.hpp"

using namespace orrery::net;
using namespace test;

namespace {

/// A port with blocking operations, and regions of either kind.
struct Station {
  Station(Endpoint& endpoint, bool allocates)
      : node(endpoint.node()),
        node_count(endpoint.node_count()),
        port(endpoint),
        allocates_(allocates) {}

  Region region_of(Bytes content, Rights rights = Rights::none) {
    Region region = allocates_ ? port.allocate(content.size(), rights)
                               : port.register_memory(memory_.emplace_back(content.size()), rights);
    std::ranges::copy(content, region.bytes().begin());
    return region;
  }

  /// Sends `value` to the next node, and returns the previous one's.
  RemoteRegion pass_on(RemoteRegion value = {}) {
    const Region out = region_of(bytes_of(value));
    const Region in = region_of(bytes_of(value));
    port.post_send((node + 1) % node_count, {out.all(), queue});
    port.post_receive((node + node_count - 1) % node_count, {in.all(), queue});
    for (int left = 2; left > 0; --left) expect(wait().status == Status::done, "it is passed on");
    return value_in<RemoteRegion>(in.bytes());
  }
  void barrier() {
    for (int step = 1; step < node_count; ++step) pass_on();
  }

  Completion wait() { return port.wait(queue); }
  Status write(const RemoteRegion& region, std::uint64_t offset, Bytes bytes) {
    const Region local = region_of(bytes);
    port.post_write(region, offset, {local.all(), queue});
    return wait().status;
  }
  Status read(const RemoteRegion& region, std::uint64_t offset, const Region& local) {
    port.post_read(region, offset, {local.all(), queue});
    return wait().status;
  }

  int node;
  int node_count;
  CompletionQueue queue;
  Port port;

 private:
  bool allocates_;
  std::vector<std::vector<std::byte>> memory_;
};

void run_everywhere(std::initializer_list<int> node_counts,
                    const std::function<void(Station&)>& work) {
  for (const NetworkKind& kind : networks()) {
    for (const int nodes : node_counts) {
      if (!kind.takes(nodes)) continue;
      for (const bool allocates : {true, false}) {
        CAPTURE(kind.name, nodes, allocates);
        CHECK_NOTHROW(launch(kind.with_nodes(nodes), [&](Endpoint& endpoint) {
          Station station(endpoint, allocates);
          work(station);
        }));
      }
    }
  }
}

}  // namespace

TEST_CASE("sends fill receives in order, whichever is posted first") {
  const std::vector<std::size_t> sizes{0, 1, 8160, 8161, 60'000, 24};
  run_everywhere({2}, [&](Station& station) {
    std::vector<Region> regions;
    CompletionQueue queue;
    for (std::size_t tag = 0; tag < 2 * sizes.size(); ++tag) {
      const std::size_t size = sizes[tag % sizes.size()];
      // The second half has time to arrive before its descriptors.
      if (station.node == 1 && tag == sizes.size()) {
        for (int poll = 0; poll < 10'000; ++poll) station.port.poll();
      }
      regions.push_back(station.region_of(pattern(size + 3, station.node == 0 ? tag : 99)));
      if (station.node == 0) station.port.post_send(1, {regions[tag].slice(0, size), queue, tag});
      if (station.node == 1) station.port.post_receive(0, {regions[tag].all(), queue, tag});
    }
    for (std::size_t tag = 0; tag < regions.size(); ++tag) {
      const std::size_t size = sizes[tag % sizes.size()];
      const Completion completion = station.port.wait(queue);
      expect(completion.tag == tag && completion.status == Status::done &&
                 completion.size == size && completion.peer == 1 - station.node,
             "the completion describes its descriptor");
      expect(completion.operation == (station.node == 0 ? Operation::send : Operation::receive),
             "the completion names its operation");
      expect(same(regions[tag].bytes().first(size), pattern(size, tag)), "the bytes are intact");
    }
    expect(!queue.pop() && !station.queue.pop(), "nothing completes twice, or on another queue");
  });
}

TEST_CASE("a message that is too long is cut at its descriptor's end") {
  run_everywhere({1}, [](Station& station) {
    const Region out = station.region_of(pattern(30'000, 1));
    const Region in = station.region_of(pattern(30'000, 2));
    CompletionQueue sends;
    station.port.post_send(0, {out.all(), sends});
    station.port.post_receive(0, {in.slice(0, 10'000), station.queue});
    const Completion completion = station.wait();
    expect(completion.status == Status::truncated && completion.size == 10'000, "it says so");
    auto expected = pattern(30'000, 2);
    std::ranges::copy(pattern(10'000, 1), expected.begin());
    expect(same(in.bytes(), expected), "nothing beyond the descriptor is written");
    expect(station.pass_on({.key = 7}).key == 7, "the next message is whole");
  });
}

TEST_CASE("remote writes and reads move exactly the bytes that they name") {
  run_everywhere({1, 2, 3, 5}, [](Station& station) {
    auto expected = pattern(50'000, 1);
    const Region own = station.region_of(expected, Rights::read_write);
    const RemoteRegion remote = station.pass_on(own.remote());
    expect(remote.size == expected.size(), "a handle tells the size");

    const auto patch = pattern(30'000, 2);
    std::ranges::copy(patch, expected.begin() + 777);
    expect(station.write(remote, 777, patch) == Status::done, "the write is done");
    const Region copy = station.region_of(pattern(49'995, 3));
    expect(station.read(remote, 5, copy) == Status::done, "the read is done");
    expect(same(copy.bytes(), Bytes(expected).subspan(5)), "the read sees the write");
    station.barrier();
    expect(same(own.bytes(), expected), "the owner sees the write");
  });
}

TEST_CASE("remote access is checked against bounds, rights and key") {
  constexpr std::uint64_t size = 20'000;
  constexpr std::uint64_t huge = std::numeric_limits<std::uint64_t>::max();
  run_everywhere({2}, [](Station& station) {
    const auto content = pattern(size, 1);
    const auto other = pattern(size, 2);
    const Region local = station.region_of(other);
    for (const Rights rights : {Rights::none, Rights::read, Rights::write, Rights::read_write}) {
      const Region own = station.region_of(content, rights);
      RemoteRegion remote = station.pass_on(own.remote());
      const bool may_write = rights == Rights::write || rights == Rights::read_write;
      const bool may_read = rights == Rights::read || rights == Rights::read_write;

      remote.size = huge;
      for (const std::uint64_t offset : {std::uint64_t{1}, size, huge - 9000, huge}) {
        expect(station.write(remote, offset, other) ==
                   (may_write ? Status::out_of_bounds : Status::forbidden),
               "a write is refused");
        expect(station.read(remote, offset, local) ==
                   (may_read ? Status::out_of_bounds : Status::forbidden),
               "a read is refused");
      }
      expect(station.write(remote, size, {}) == (may_write ? Status::done : Status::forbidden),
             "the very end is within bounds");
      remote.key += 1'000'000;
      expect(station.write(remote, 0, other) == Status::no_region, "a wrong key is refused");
      station.barrier();
      expect(same(own.bytes(), content) && same(local.bytes(), other), "refusals touch nothing");
    }
  });
}

TEST_CASE("a handle to a region that is gone does not reach its successor") {
  run_everywhere({2}, [](Station& station) {
    const auto content = pattern(1000, 1);
    Region own = station.region_of(content, Rights::read_write);
    const RemoteRegion stale = station.pass_on(own.remote());
    for (int successor = 0; successor < 3; ++successor) {
      own = station.region_of(content, Rights::read_write);
      station.barrier();
      expect(station.write(stale, 0, pattern(1000, 2)) == Status::no_region, "it is refused");
      station.barrier();
      expect(same(own.bytes(), content), "the successor is untouched");
    }
  });
}

TEST_CASE("a receive whose region has gone completes with an error") {
  run_everywhere({1}, [](Station& station) {
    const Region out = station.region_of(pattern(100, 1));
    station.port.post_receive(0, {station.region_of(pattern(100, 2)).all(), station.queue});
    CompletionQueue sends;
    station.port.post_send(0, {out.all(), sends});
    const Completion completion = station.wait();
    expect(completion.status == Status::no_region && completion.size == 0, "it says so");
  });
}

TEST_CASE("a port refuses descriptors that make no sense") {
  const auto network = Network::start({.transport = Transport::threads}, [](Endpoint&) {});
  Port port(network->endpoint());
  CompletionQueue queue;
  const Region region = port.allocate(10);
  CHECK_THROWS_WITH(region.slice(4, 7), "7 bytes at offset 4 leave a region of 10 bytes");
  CHECK_THROWS_WITH(port.post_send(1, {region.all(), queue}),
                    "there is no node 1 in a network of 1");
  CHECK_THROWS_AS(port.post_write({}, 0, {region.all(), queue}), std::out_of_range);
  CHECK_THROWS_AS(port.post_receive(0, {Slice(), queue}), std::invalid_argument);
  network->endpoint().send(0, bytes_of(1));
  CHECK_THROWS_WITH(port.poll(), Catch::Contains("that no port has sent"));
}

TEST_CASE("allocated regions are written without their owner's help, even as they come and go") {
  std::atomic<bool> stop = false;
  launch({.nodes = 2, .transport = Transport::threads}, [&](Endpoint& endpoint) {
    Station station(endpoint, true);
    for (int round = 0; round < 50; ++round) {
      std::optional<Region> own = station.region_of(pattern(4096, 1), Rights::write);
      const RemoteRegion remote = station.pass_on(own->remote());
      const auto bytes = pattern(4096, 2);
      if (station.node == 0) {
        expect(station.write(remote, 0, bytes) == Status::done, "the owner need not poll");
        stop = true;
        while (station.write(remote, 0, bytes) == Status::done) std::this_thread::yield();
      } else {
        while (!stop.exchange(false)) std::this_thread::yield();
        own.reset();
        const Region next = station.region_of(pattern(4096, 3));
        std::this_thread::yield();
        expect(same(next.bytes(), pattern(4096, 3)), "memory is not reused under a write");
      }
    }
  });
  CHECK(!stop);
}
