// How the threads and shm transports live on a real host: scale, sleep, death and containers.

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <iterator>
#include <random>
#include <sstream>
#include <thread>

#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/process.hpp"

using namespace orrery::net;
using namespace std::chrono_literals;
using namespace test;
using Catch::Contains;
using Clock = std::chrono::steady_clock;

namespace {

void run_on_both(int nodes, const NodeMain& node_main) {
  for (const Transport transport : {Transport::threads, Transport::shm}) {
    CAPTURE(nodes, transport);
    CHECK_NOTHROW(launch({.nodes = nodes, .transport = transport}, node_main));
  }
}

Time processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Time(time.tv_nsec);
}

void pass_token(Endpoint& endpoint, int laps, const std::function<void()>& pause = [] {}) {
  const int next = (endpoint.node() + 1) % endpoint.node_count();
  for (int lap = 0; lap < laps; ++lap) {
    if (endpoint.node() != 0) receive(endpoint, 1);
    pause();
    endpoint.send(next, {});
    if (endpoint.node() == 0) receive(endpoint, 1);
  }
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto deadline = Clock::now() + 5s; Clock::now() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(5ms);
  }
  return false;
}

bool is_running(pid_t process) {
  std::string status;
  return std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status) &&
         status.find(") Z ") == std::string::npos;
}

std::size_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

std::string peer_program() { return in_build_tree("tests/net_peer"); }

}  // namespace

TEST_CASE("a message of more than 2 GiB arrives intact") {
  constexpr std::size_t size = (std::size_t{2} << 30) + 1;
  constexpr std::size_t stride = 64 << 20;
  // Untouched pages cost the sender nothing, and marks at intervals show where each part lands.
  auto* const body = static_cast<std::byte*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(body != MAP_FAILED);
  for (std::size_t mark = 0; mark * stride < size; ++mark) {
    body[mark * stride] = static_cast<std::byte>(mark + 1);
  }
  CHECK_NOTHROW(launch({.nodes = 2, .transport = Transport::shm}, [&](Endpoint& endpoint) {
    if (endpoint.node() == 0) return endpoint.lend(1, {}, {body, size}, [] {});
    receive(endpoint, 1, [&](int, Bytes message) {
      expect(same(message, {body, size}), "the message is intact");
    });
  }));
  munmap(body, size);
}

TEST_CASE("a thousand starts and stops, with traffic in flight, leave nothing open") {
  const auto body = pattern(3000, 1);
  const std::size_t descriptors = entries_in("/proc/self/fd");
  for (int cycle = 0; cycle < 1000; ++cycle) {
    const Options options{.nodes = 1 + cycle % 5,
                          .transport = cycle % 8 == 0 ? Transport::shm : Transport::threads,
                          .memory = {.ring_bytes = 1024}};
    launch(options, [&](Endpoint& endpoint) {
      for (int node = 0; node < endpoint.node_count(); ++node) endpoint.send(node, body);
    });
  }
  CHECK(entries_in("/proc/self/fd") == descriptors);
}

TEST_CASE("64 nodes start, and all hear from all") {
  run_on_both(64, [](Endpoint& endpoint) {
    for (int node = 0; node < 64; ++node) endpoint.send(node, bytes_of(endpoint.node()));
    std::uint64_t heard = 0;
    receive(endpoint, 64,
            [&](int, Bytes message) { heard |= std::uint64_t{1} << value_in<int>(message); });
    expect(~heard == 0, "every node was heard");
  });
}

TEST_CASE("an idle node sleeps, and a sender that then computes has woken it") {
  run_on_both(2, [](Endpoint& endpoint) {
    pass_token(endpoint, 100);
    if (endpoint.node() == 0) {
      std::this_thread::sleep_for(200ms);
      endpoint.send(1, {});
      // No poll and no wait until the answer is due.
      std::this_thread::sleep_for(300ms);
      const Time resumed = endpoint.now();
      receive(endpoint, 1, [&](int, Bytes message) {
        expect(value_in<Time>(message) < resumed, "the message alone woke its receiver");
      });
    } else {
      const Time before = processor_time();
      receive(endpoint, 1);
      endpoint.send(0, bytes_of(endpoint.now()));
      expect(processor_time() - before < 50ms, "waiting takes no processor");
    }
  });
}

TEST_CASE("no wake-up is lost when messages come just as their receiver falls asleep") {
  run_on_both(2, [](Endpoint& endpoint) {
    std::minstd_rand random(endpoint.node() + 1);
    int lap = 0;
    pass_token(endpoint, 6000, [&] {
      if (++lap % 20 != 0) return;
      const Time end = endpoint.now() + 495us + Time(random() % 15'000);
      while (endpoint.now() < end) {
      }
    });
  });
}

TEST_CASE("another thread wakes a node") {
  run_on_both(1, [](Endpoint& endpoint) {
    std::atomic<int> asked = 0;
    std::atomic<int> answered = 0;
    const std::jthread other([&] {
      for (int round = 1; round <= 500; ++round) {
        asked.wait(round - 1);
        answered = round;
        endpoint.wake();
      }
    });
    for (int round = 1; round <= 500; ++round) {
      asked = round;
      asked.notify_one();
      while (answered != round) endpoint.wait();
    }
  });
}

TEST_CASE("nodes that outnumber their cores keep their affinity, and sleep when idle") {
  cpu_set_t before;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  for (const auto& [nodes, cores] : {std::pair{8, 2}, {3, 2}, {2, 1}, {12, 1}}) {
    cpu_set_t fewer = before;
    for (int core = 0; CPU_COUNT(&fewer) > cores; ++core) CPU_CLR(core, &fewer);
    REQUIRE(sched_setaffinity(0, sizeof fewer, &fewer) == 0);
    run_on_both(nodes, [&](Endpoint& endpoint) {
      pass_token(endpoint, 300);
      const Time when_idle = processor_time();
      for (const Time end = endpoint.now() + 60ms; endpoint.now() < end;) endpoint.wait(end);
      expect(processor_time() - when_idle < 4ms, "an idle node takes no processor");

      cpu_set_t own;
      sched_getaffinity(0, sizeof own, &own);
      expect(CPU_EQUAL(&own, &fewer), "its affinity is as it was");
    });
  }
  sched_setaffinity(0, sizeof before, &before);
}

TEST_CASE("a node's death is the job's first cause, and ends a node that computes") {
  const auto cause_after = [](const std::function<void()>& death) {
    const auto start = Clock::now();
    try {
      launch({.nodes = 3, .transport = Transport::shm}, [&](Endpoint& endpoint) {
        if (endpoint.node() == 1) std::this_thread::sleep_for(60s);
        if (endpoint.node() == 2) death();
        receive(endpoint, 1);
      });
    } catch (const JobFailed& error) {
      CHECK(Clock::now() - start < 5s);
      return std::string(error.what());
    }
    return std::string("no failure");
  };
  CHECK(cause_after([] { raise(SIGKILL); }) == "node 2 was killed by SIGKILL");
  CHECK(cause_after([] { _exit(0); }) == "node 2 exited with status 0");
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  CHECK(cause_after([] { _exit(3); }) == "node 2 ended before its work was done");
  CHECK_NOTHROW(launch({.nodes = 3, .transport = Transport::shm}, [](Endpoint&) {}));
  std::signal(SIGCHLD, handler);
}

TEST_CASE("a failure that node 0 does not notice is reported from another thread") {
  std::promise<std::string> cause;
  auto reported = cause.get_future();
  const auto network = Network::start(
      {.nodes = 2, .on_unnoticed_failure = [&](const std::string& text) { cause.set_value(text); }},
      [](Endpoint&) { throw std::runtime_error("out of cheese"); });
  CHECK(reported.get() == "node 1: out of cheese");
  CHECK_THROWS_AS(network->join(), JobFailed);
}

TEST_CASE("a signal to any process ends them all, and leaves no file") {
  enum class Target { first, other, group };
  for (const auto& [target, signal, status] : {std::tuple{Target::first, SIGKILL, 128 + SIGKILL},
                                               {Target::other, SIGKILL, 1},
                                               {Target::group, SIGINT, 128 + SIGINT}}) {
    CAPTURE(target);
    Process job({peer_program(), "idle"});
    REQUIRE(eventually([&] { return std::ranges::count(job.out(), '\n') == 3; }));
    std::istringstream printed(job.out());
    std::vector<pid_t> nodes{std::istream_iterator<pid_t>(printed), {}};
    // Memory that has no name cannot be left behind.
    std::ostringstream maps;
    maps << std::ifstream("/proc/" + std::to_string(job.id()) + "/maps").rdbuf();
    CHECK_THAT(maps.str(), Contains("/memfd:orrery (deleted)") && !Contains("/dev/shm"));

    std::erase(nodes, job.id());
    kill(target == Target::first   ? job.id()
         : target == Target::other ? nodes[0]
                                   : -job.id(),
         signal);
    const Outcome outcome = job.wait();
    CHECK(outcome.status == status);
    if (target == Target::other) CHECK_THAT(outcome.err, Contains("was killed by SIGKILL"));
    CHECK(eventually([&] { return std::ranges::none_of(nodes, is_running); }));
  }
}

TEST_CASE("two jobs run at once") {
  Process first({peer_program(), "traffic"});
  Process second({peer_program(), "traffic"});
  CHECK(first.wait().status == 0);
  CHECK(second.wait().status == 0);
}

TEST_CASE("buffered output is neither repeated nor lost by forking") {
  CHECK(run({peer_program(), "print"}).out == "before\nnode\nnode\nafter\n");
}

TEST_CASE("shm refuses to fork beside other threads, and starts once they are joined") {
  const Options options{.nodes = 2, .transport = Transport::shm};
  std::promise<void> release;
  std::thread other([released = release.get_future()] { released.wait(); });
  CHECK_THROWS_WITH(launch(options, [](Endpoint&) {}), Contains("has 1 other thread;"));
  release.set_value();
  other.join();
  CHECK_NOTHROW(launch(options, [](Endpoint&) {}));
}

TEST_CASE("shm needs neither process_vm_readv nor membarrier") {
  const Outcome outcome = run({peer_program(), "denied"});
  if (outcome.status == 77) skip("this host has no seccomp filters");
  CHECK(outcome.status == 0);
}

TEST_CASE("short messages need no allocation and no system call") {
  const Outcome outcome = run({peer_program(), "frugal"});
  if (outcome.status == 77) skip("this host has no seccomp filters");
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
}

TEST_CASE("16 nodes run with a /dev/shm of one page") {
  const Outcome outcome = run({peer_program(), "tiny-dev-shm"});
  if (outcome.status == 77) {
    // Not a skip: the test of signals shows anywhere that /dev/shm is never mapped.
    WARN("this host allows no mount namespace");
    return;
  }
  CHECK(outcome.status == 0);
}
