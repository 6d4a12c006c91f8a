// A program for the tests that need a process of their own: `net_peer MODE [ARGUMENT]`.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <utility>

#include "rings/ring_endpoint.hpp"
#include "support/networks.hpp"

using namespace orrery::net;
using namespace test;

namespace {

constexpr int not_possible_here = 77;

thread_local std::size_t allocations = 0;

/// Joins a segment as node 1, and sends back the bytes of the buffer that it is handed.
void attach(const std::string& name) {
  const Segment elsewhere(name);
  RingEndpoint endpoint(std::make_shared<Segment>(name), 1);
  receive(endpoint, 1, [&](int, Bytes message) {
    const RawBuffer buffer = endpoint.take_over(value_in<BufferTicket>(message));
    endpoint.send(0, {}, {buffer.data(), buffer.size()});
  });
  endpoint.close();
}

/// Prints the process ids of three nodes, which then wait for ever.
void idle() {
  launch({.nodes = 3, .transport = Transport::shm}, [](Endpoint& endpoint) {
    std::cout << std::to_string(getpid()) + "\n" << std::flush;
    receive(endpoint, 1);
  });
}

void print() {
  std::cout << "before\n";
  launch({.nodes = 3, .transport = Transport::shm},
         [](Endpoint& endpoint) { std::cout << (endpoint.node() == 0 ? "after\n" : "node\n"); });
}

/// Passes long messages and many short ones round a ring of processes.
void traffic(int nodes) {
  launch({.nodes = nodes, .transport = Transport::shm}, [&](Endpoint& endpoint) {
    const int next = (endpoint.node() + 1) % nodes;
    const int previous = (endpoint.node() + nodes - 1) % nodes;
    endpoint.send(next, pattern(2'000'000, endpoint.node()));
    for (int index = 0; index < 5000; ++index) endpoint.send(next, bytes_of(index));
    int index = -1;
    receive(endpoint, 5001, [&](int, Bytes message) {
      expect(
          index < 0 ? same(message, pattern(2'000'000, previous)) : value_in<int>(message) == index,
          "the traffic is intact");
      ++index;
    });
  });
}

/// Has the kernel answer `calls` with `verdict` from now on.
bool give_up(std::initializer_list<unsigned> calls, std::uint32_t verdict) {
  std::vector<sock_filter> filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const unsigned call : calls) {
    filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call});
    filter.push_back({BPF_RET | BPF_K, 0, 0, verdict});
  }
  filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/// Sends short messages to and fro between two nodes, and dies of any call to sleep or wake.
bool be_frugal() {
  const auto segment = std::make_shared<Segment>(Geometry::fit(2, {}), Sharing::processes);
  RingEndpoint left(segment, 0, {2, 2});
  RingEndpoint right(segment, 1, {2, 2});
  const auto body = pattern(1024, 1);
  Handler ignore([](int, Bytes) {});
  if (!give_up({SYS_futex, SYS_membarrier, SYS_sched_yield}, SECCOMP_RET_KILL_PROCESS)) {
    return false;
  }
  expect(std::exchange(allocations, 0) != 0, "allocations are counted");
  for (std::size_t trip = 0; trip < 20'000; ++trip) {
    left.send(1, Bytes(body).first(trip % body.size()), {});
    right.reserve(0, 8);
    right.commit();
    expect(left.poll(ignore) + right.poll(ignore) == 2, "both messages arrive");
  }
  expect(allocations == 0, "nothing is allocated");
  return true;
}

/// Gives this process a /dev/shm of one page, in a mount namespace of its own.
bool shrink_dev_shm() {
  return (unshare(CLONE_NEWNS) == 0 || unshare(CLONE_NEWNS | CLONE_NEWUSER) == 0) &&
         mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("none", "/dev/shm", "tmpfs", 0, "size=4k") == 0;
}

}  // namespace

// The linker sends every `new` and `new[]` here, which leaves the sanitizers their own operators.
void* real_new(std::size_t size) asm("__real__Znwm");
void* real_new_array(std::size_t size) asm("__real__Znam");
void* counted_new(std::size_t size) asm("__wrap__Znwm");
void* counted_new_array(std::size_t size) asm("__wrap__Znam");

void* counted_new(std::size_t size) {
  ++allocations;
  return real_new(size);
}

void* counted_new_array(std::size_t size) {
  ++allocations;
  return real_new_array(size);
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  try {
    if (mode == "attach" && argc == 3) {
      attach(argv[2]);
    } else if (mode == "idle") {
      idle();
    } else if (mode == "print") {
      print();
    } else if (mode == "traffic") {
      traffic(3);
    } else if (mode == "denied") {
      if (!give_up({SYS_process_vm_readv, SYS_process_vm_writev, SYS_membarrier},
                   SECCOMP_RET_ERRNO | EPERM)) {
        return not_possible_here;
      }
      traffic(2);
    } else if (mode == "frugal") {
      // Not by returning: LeakSanitizer would make the calls that are now forbidden.
      _exit(be_frugal() ? 0 : not_possible_here);
    } else if (mode == "tiny-dev-shm") {
      if (!shrink_dev_shm()) return not_possible_here;
      traffic(16);
    } else {
      return 2;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
