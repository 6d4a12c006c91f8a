// The parts under the threads and shm transports, without a launcher.

#include <orrery/net/detail/memory.hpp>

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <set>
#include <thread>

#include "host/control_groups.hpp"
#include "rings/ring_endpoint.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/process.hpp"

using namespace orrery::net;
using namespace test;
using Catch::Contains;

namespace {

std::shared_ptr<Segment> make_segment(int nodes, MemoryOptions memory = {},
                                      Sharing sharing = Sharing::threads) {
  return std::make_shared<Segment>(Geometry::fit(nodes, memory), sharing);
}

/// What Spin's verifier prints for the model of sleeping, with `macro` defined.
std::string verify_sleep(const std::string& macro) {
  const ScratchFolder folder;
  const Outcome outcome =
      run({"env", "-C", folder.path(), "spin", "-D" + macro, "-search", "-O0", "-w20", "-m100000",
           folder.write("sleep.pml", read_file(in_source_tree("tests/net/sleep.pml")))});
  if (outcome.status == 127) skip("spin is not installed");
  return outcome.out + outcome.err;
}

}  // namespace

TEST_CASE("Spin finds no lost wake-up in the sleep protocol") {
  CHECK_THAT(verify_sleep(GENERATE("ONE_SENDER", "TWO_SENDERS")),
             Contains("errors: 0") && Contains("invalid end states\t+") && !Contains("too small") &&
                 !Contains("not completed"));
}

TEST_CASE("Spin finds a lost wake-up when any step of the protocol is left out") {
  for (const std::string step :
       {"LOOK_AT_CALLERS", "LOOK_AT_CREDIT", "REMOTE_FENCE", "LOOK_AT_RINGS", "FUTEX_WAKE"}) {
    CAPTURE(step);
    CHECK_THAT(verify_sleep("FAULT_NO_" + step), Contains("pan:1: invalid end state"));
  }
}

TEST_CASE("a node spins while those that are awake are within the quota, and no longer") {
  using namespace std::chrono_literals;
  const auto segment = make_segment(3);
  const auto looks_with_quota = [&](int quota) {
    int most = 0;  // Of several spins, since the kernel may cut one short.
    for (int attempt = 0; attempt < 20; ++attempt) {
      int looks = 0;
      Spinner(*segment, 0, {.allowed = 8, .quota = quota})
          .spin_until([&] { return ++looks == 1000; }, HostClock::now() + 1s);
      most = std::max(most, looks);
    }
    return most;
  };
  CHECK(looks_with_quota(3) == 1000);
  CHECK(looks_with_quota(2) < 1000);

  Doorbell& doorbell = segment->node(2).doorbell;
  std::jthread sleeper([&] { doorbell.sleep(HostClock::now() + 60s); });
  while (!doorbell.is_asleep()) std::this_thread::yield();
  CHECK(looks_with_quota(2) == 1000);
  CHECK(looks_with_quota(1) < 1000);
  doorbell.wake();
  sleeper.join();
  CHECK(looks_with_quota(2) < 1000);
}

TEST_CASE("a node leaves a core that it shares for one that has no node") {
  const auto segment = make_segment(2);
  CoreSharing other(*segment, 1);
  CoreSharing own(*segment, 0);
  if (detail::Cores::of_this_process().allowed < 2) skip("there is only one core");
  bool has_left = false;  // The kernel is free to move it back at any time.
  for (int attempt = 0; attempt < 20 && !has_left; ++attempt) {
    other.note_core();
    own.note_core();
    if (own.others_on_this_core() == 0) continue;
    own.spread(HostClock::now() + std::chrono::seconds(attempt));
    has_left = own.others_on_this_core() == 0;
  }
  CHECK(has_left);
}

TEST_CASE("credit rides on reverse traffic") {
  const auto segment = make_segment(2, {.ring_bytes = 1024});
  RingEndpoint left(segment, 0);
  RingEndpoint right(segment, 1);
  for (int trip = 0; trip < 100; ++trip) {
    for (RingEndpoint* sender : {&left, &right}) {
      // With the published credit wiped, only the stamps can bring any.
      segment->ring(sender->node(), 1 - sender->node()).control->consumed = 0;
      sender->send(1 - sender->node(), pattern(200, 1), {});
      REQUIRE(sender->backlog() == 0);
      receive(sender == &left ? right : left, 1);
    }
  }
}

TEST_CASE("a reserved message is read where it was written") {
  const auto segment = make_segment(2);
  RingEndpoint sender(segment, 0);
  RingEndpoint receiver(segment, 1);
  for (const std::size_t size : {0, 56, 57, 4096, 256 << 10, 2 << 20}) {
    const std::byte* const written = sender.reserve(1, size);
    sender.commit();
    receive(receiver, 1, [&](int, Bytes message) { CHECK(message.data() == written); });
  }
}

TEST_CASE("long messages go through the pool one at a time, and give their buffers back") {
  const auto segment = make_segment(2, {.ring_bytes = 64 << 10, .pool_bytes = 128 << 10});
  RingEndpoint sender(segment, 0);
  RingEndpoint receiver(segment, 1);
  const auto is_in_pool = [&](Bytes message) {
    return message.data() > segment->pool().data() &&
           message.data() < std::to_address(segment->pool().end());
  };
  std::vector<bool> pooled;
  Handler handler([&](int, Bytes message) {
    CHECK(same(message, pattern(message.size(), pooled.size())));
    pooled.push_back(is_in_pool(message));
  });
  std::size_t sent = 0;
  const auto pass = [&](std::initializer_list<std::size_t> sizes) {
    for (const std::size_t size : sizes) sender.send(1, {}, pattern(size, sent++));
    while (pooled.size() < sent) sender.poll(handler), receiver.poll(handler);
  };
  pass({128 << 10});
  pass({100'000, 100'000});
  pass({(128 << 10) + 1});
  pass({128 << 10});
  const RawBuffer whole_pool = sender.allocate(128 << 10);
  pass({128 << 10});
  CHECK(pooled == std::vector{true, true, false, false, true, false});
}

TEST_CASE("a poll looks at a few busy peers, and at none that is silent") {
  constexpr int nodes = 70;
  const auto segment = make_segment(nodes, {.ring_bytes = 16 << 10});
  RingEndpoint hub(segment, 0);
  if (!segment->node(0).accepts_fences) skip("membarrier is not allowed here");
  std::vector<std::unique_ptr<RingEndpoint>> peers;
  for (int node = 1; node < nodes; ++node) {
    peers.push_back(std::make_unique<RingEndpoint>(segment, node));
  }
  const auto hear_from_all = [&] {
    for (int copy = 0; copy < 20; ++copy) {
      for (const auto& peer : peers) peer->send(0, {}, {});
    }
    std::multiset<int> sources;
    receive(hub, 20 * peers.size(), [&](int source, Bytes) { sources.insert(source); });
    for (int node = 1; node < nodes; ++node) REQUIRE(sources.count(node) == 20);
  };
  hear_from_all();
  CHECK(hub.watched_count() == 8);
  Handler none([](int, Bytes) { FAIL("a message came from nowhere"); });
  for (int poll = 0; poll < 1 << 17; ++poll) hub.poll(none);
  CHECK(hub.watched_count() == 0);
  hear_from_all();
}

TEST_CASE("messages after one whose receiver threw still arrive") {
  RingEndpoint endpoint(make_segment(1), 0);
  for (const std::size_t size : {8, 100'000}) {
    endpoint.send(0, pattern(size, 1), {});
    endpoint.send(0, pattern(size, 2), {});
    CHECK_THROWS_WITH(receive(endpoint, 1, [](int, Bytes) { expect(false, "it throws"); }),
                      "expected that it throws");
    receive(endpoint, 1, [&](int, Bytes message) { CHECK(same(message, pattern(size, 2))); });
  }
}

TEST_CASE("a long message whose placing threw is skipped whole") {
  struct Refuser : Handler {
    using Handler::Handler;
    std::byte* place(int /*source*/, Bytes head, std::size_t /*body_size*/) override {
      expect(head.empty(), "it throws");
      return nullptr;
    }
  };
  RingEndpoint endpoint(make_segment(1), 0);
  endpoint.send(0, bytes_of(1), pattern(100'000, 1));
  endpoint.send(0, {}, pattern(100'000, 2));
  int arrived = 0;
  Refuser refuser([&](int, Bytes message) {
    ++arrived;
    CHECK(same(message, pattern(100'000, 2)));
  });
  CHECK_THROWS_WITH(endpoint.poll(refuser), "expected that it throws");
  serve_until(endpoint, refuser, [&] { return arrived == 1; });
}

TEST_CASE("credit that came with a message whose receiver threw ends a wait") {
  using namespace std::chrono_literals;
  const auto segment = make_segment(2, {.ring_bytes = 1024});
  RingEndpoint sender(segment, 0);
  RingEndpoint receiver(segment, 1);
  for (int trip = 0; trip < 20; ++trip) {  // Enough to be watched, and so leave the doorbell alone.
    receiver.send(0, {}, {});
    receive(sender, 1);
  }
  while (sender.backlog() == 0) sender.send(1, {}, {});
  receive(receiver, 1);
  receiver.send(0, {}, {});
  CHECK_THROWS(receive(sender, 1, [](int, Bytes) { expect(false, "it throws"); }));
  const Time deadline = sender.now() + 10s;
  sender.wait(deadline);
  CHECK(sender.now() < deadline);
}

TEST_CASE("an endpoint refuses calls that make no sense") {
  RingEndpoint endpoint(make_segment(2), 0);
  CHECK_THROWS_WITH(endpoint.reserve(2, 8), "there is no node 2 in a network of 2");
  CHECK_THROWS_AS(endpoint.send(-1, {}, {}), std::out_of_range);
  CHECK_THROWS_WITH(endpoint.commit(), "commit without a reservation");
  CHECK_THROWS_AS(endpoint.hand_over(RawBuffer(8)), std::logic_error);
  CHECK_THROWS_AS(endpoint.take_over({}), std::invalid_argument);
  CHECK_THROWS_AS(endpoint.take_over({.offset = 4096, .size = ULLONG_MAX}), std::invalid_argument);
}

TEST_CASE("rings are sized to their budget") {
  CHECK(Geometry::fit(2, {}).area_size == 1 << 20);
  CHECK(Geometry::fit(64, {}).area_size == 32 << 10);
  for (int nodes = 1; nodes <= 400; ++nodes) {
    const Geometry geometry = Geometry::fit(nodes, {});
    REQUIRE(geometry.ring_count() * geometry.ring_size() <= MemoryOptions().ring_budget);
  }
  CHECK_THROWS_WITH(Geometry::fit(1000, {}), Contains("1000 nodes") && Contains("budget"));
  CHECK_THROWS_WITH(Geometry::fit(INT_MAX, {}), Contains("budget"));
  CHECK_THROWS_WITH(Geometry::fit(64, {.ring_bytes = 1 << 20}), Contains("budget"));
  CHECK_THROWS_WITH(Geometry::fit(2, {.ring_bytes = 3000}), Contains("power of two"));
}

TEST_CASE("a process attaches to a segment by name, at another address") {
  const auto own = make_segment(2, {}, Sharing::processes);
  const std::string name = own->name();
  const std::string path = name.substr(0, name.find('@'));
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  CHECK((status.st_mode & 0777) == 0600);
  CHECK_THROWS_WITH(Segment(path + "@1"), Contains("a job that has ended"));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(Segment(folder.write("text", "no segment").string()),
                    Contains("not a segment"));

  Process peer({in_build_tree("tests/net_peer"), "attach", name});
  RingEndpoint endpoint(own, 0);
  const auto content = pattern(3'000'000, 1);
  RawBuffer buffer = endpoint.allocate(content.size());
  std::ranges::copy(content, buffer.data());
  endpoint.send(1, bytes_of(endpoint.hand_over(std::move(buffer))), {});
  receive(endpoint, 1, [&](int, Bytes message) { CHECK(same(message, content)); });
  CHECK(peer.wait().status == 0);
}

TEST_CASE("buffers pass without a copy, are reused, and pin no slot") {
  const auto segment = make_segment(2, {.ring_bytes = 1024});
  RingEndpoint sender(segment, 0);
  RingEndpoint receiver(segment, 1);
  std::vector<Buffer<double>> held;
  std::set<const double*> addresses;
  for (int round = 0; round < 3; ++round, held.clear()) {
    for (int index = 0; index < 100; ++index) {
      Buffer<double> buffer(sender.allocate(1000 * sizeof(double)));
      const double* const address = buffer.data();
      sender.send(1, bytes_of(sender.hand_over(std::move(buffer.raw()))), {});
      REQUIRE(sender.backlog() == 0);
      receive(receiver, 1, [&](int, Bytes message) {
        held.emplace_back(receiver.take_over(value_in<BufferTicket>(message)));
      });
      REQUIRE((held.back().data() == address && held.back().size() == 1000));
      addresses.insert(address);
    }
  }
  CHECK(addresses.size() == 100);
}

TEST_CASE("a full pool gives way to the heap, and a buffer outlives its network") {
  RawBuffer pooled;
  {
    RingEndpoint endpoint(make_segment(1, {.pool_bytes = 1 << 20}), 0);
    pooled = endpoint.allocate(1 << 20);
    CHECK(endpoint.can_hand_over(pooled, 0));
    const RawBuffer extra = endpoint.allocate(1 << 20);
    CHECK(extra.size() == 1 << 20);
    CHECK(!endpoint.can_hand_over(extra, 0));
  }
  std::fill_n(pooled.data(), pooled.size(), std::byte{1});
}

TEST_CASE("no two owners ever share a buffer") {
  CHECK_NOTHROW(launch({.nodes = 3}, [](Endpoint& endpoint) {
    for (int round = 0; round < 50'000; ++round) {
      Buffer<int> first(endpoint.allocate(64));
      Buffer<int> second(endpoint.allocate(64));
      first[0] = 2 * endpoint.node();
      second[0] = 2 * endpoint.node() + 1;
      const RawBuffer third = endpoint.allocate(64);
      expect(first[0] + 1 == second[0] && first[0] == 2 * endpoint.node(), "both are its own");
    }
  }));
}

TEST_CASE("the quota of cores is the tightest on the way to the root, in either version") {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "outer/inner");
  std::filesystem::create_directories(root / "cpu,cpuacct");
  root.write("cpu.max", "max 100000\n");
  root.write("outer/cpu.max", "350000 100000\n");
  root.write("outer/inner/cpu.max", "800000 100000\n");
  root.write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  const auto cores = [&](const char* membership) {
    return ControlGroups{root.write("membership", membership), root.path()}.cores();
  };
  CHECK(cores("0::/\n") == INT_MAX);
  CHECK(cores("0::/outer/inner\n") == 3);
  CHECK(cores("5:cpuset:/outer\n4:cpu,cpuacct:/docker/abc\n") == 1);
  CHECK(cores("") == INT_MAX);
}

TEST_CASE("the limit of memory is the tightest on the way to the root, in either version") {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "job/step/task");
  std::filesystem::create_directories(root / "memory/batch");
  root.write("job/memory.max", "3000000\n");
  root.write("job/step/memory.max", "max\n");
  root.write("job/step/task/memory.max", "8000000\n");
  root.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("memory/batch/memory.limit_in_bytes", "5000000\n");
  const auto memory = [&](const char* membership) {
    return ControlGroups{root.write("membership", membership), root.path()}.memory();
  };
  CHECK(memory("0::/\n") == SIZE_MAX);
  CHECK(memory("0::/job/step/task\n") == 3'000'000);
  CHECK(memory("4:cpu,cpuacct:/job\n3:memory:/batch/unseen\n0::/\n") == 5'000'000);
}

TEST_CASE("usable memory is within the host's, and within the limit of address space") {
  std::string label;
  std::size_t kibibytes = 0;
  std::ifstream("/proc/meminfo") >> label >> kibibytes;
  const std::size_t usable = detail::usable_memory();
  CHECK(usable > 0);
  CHECK(usable <= kibibytes * 1024);

  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{usable - 4096, before.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  const std::size_t limited = detail::usable_memory();
  setrlimit(RLIMIT_AS, &before);
  CHECK(limited == usable - 4096);
}
