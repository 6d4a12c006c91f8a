#pragma once

#include <orrery/net/network.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace test {

/// One way to make a network.
struct NetworkKind {
  std::string name;
  orrery::net::Options options;

  /// An MPI job has one size. It stands in for that node count, or for 3 if it is larger.
  bool takes(int nodes) const {
    return options.transport != orrery::net::Transport::mpi ||
           nodes == (options.nodes < 3 ? options.nodes : 3);
  }

  /// A mesh, a torus or a hypercube takes the next size that it has: 3 becomes 4, and 5 becomes 6
  /// or 8.
  orrery::net::Options with_nodes(int nodes) const {
    orrery::net::Options sized = options;
    if (options.transport != orrery::net::Transport::mpi) sized.nodes = nodes;
    if (options.fabric == "mesh" || options.fabric == "torus") {
      const int rows = nodes > 2 ? 2 : 1;
      const int columns = (nodes + rows - 1) / rows;
      sized.nodes = rows * columns;
      sized.fabric += ":" + std::to_string(rows) + "x" + std::to_string(columns);
    } else if (options.fabric == "hypercube") {
      const auto dimensions = std::bit_width(static_cast<unsigned>(nodes - 1));
      sized.nodes = 1 << dimensions;
      sized.fabric += ":" + std::to_string(dimensions);
    }
    return sized;
  }
};

/// The switch with each of its fabrics, and once shuffled.
inline std::vector<NetworkKind> emulated_networks() {
  constexpr auto transport = orrery::net::Transport::emulated_switch;
  std::vector<NetworkKind> kinds;
  for (const char* fabric : {"crossbar", "multistage:2", "multistage:2,blocked=camp", "token:4",
                             "ring", "mesh", "torus", "hypercube"}) {
    kinds.push_back({fabric, {.transport = transport, .fabric = fabric}});
  }
  kinds.push_back({"crossbar, shuffled", {.transport = transport, .shuffle = 1}});
  return kinds;
}

/// Every network that has to pass the conformance suite. tests/cluster runs the same programs
/// again as MPI jobs, whose size it gives in TEST_RANKS.
inline std::vector<NetworkKind> networks() {
  using orrery::net::Transport;
  const orrery::net::MemoryOptions smallest{.ring_bytes = 1024, .pool_bytes = 0};
  if (const char* const text = std::getenv("TEST_RANKS")) {
    const int ranks = std::stoi(text);
    return {
        {"mpi", {.nodes = ranks, .transport = Transport::mpi}},
        {"mpi, smallest rings", {.nodes = ranks, .transport = Transport::mpi, .memory = smallest}}};
  }
  std::vector<NetworkKind> kinds{
      {"threads", {.transport = Transport::threads}},
      {"threads, smallest rings", {.transport = Transport::threads, .memory = smallest}},
      {"shm", {.transport = Transport::shm}},
      {"shm, smallest rings", {.transport = Transport::shm, .memory = smallest}},
  };
  for (NetworkKind& kind : emulated_networks()) kinds.push_back(std::move(kind));
  return kinds;
}

/// An assertion for any node, where Catch2's are for node 0 alone. It fails the job.
inline void expect(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(std::string("expected that ") + what);
}

using Bytes = std::span<const std::byte>;

template <class T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// The value with which `message` starts.
template <class T>
T value_in(Bytes message) {
  expect(message.size() >= sizeof(T), "the message holds a whole value");
  T value;
  std::memcpy(&value, message.data(), sizeof value);
  return value;
}

/// Bytes that depend on their position and on `seed`, with no short period.
inline std::vector<std::byte> pattern(std::size_t size, std::uint64_t seed) {
  std::vector<std::byte> bytes(size + sizeof seed);
  for (std::size_t offset = 0; offset < size; offset += sizeof seed) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    const std::uint64_t word = seed ^ (seed >> 32);
    std::memcpy(&bytes[offset], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

inline bool same(Bytes left, Bytes right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

/// A receiver made of a function.
class Handler : public orrery::net::Receiver {
 public:
  using Function = std::function<void(int source, Bytes message)>;

  explicit Handler(Function function) : function_(std::move(function)) {}
  void receive(int source, Bytes message) override { function_(source, message); }

 private:
  Function function_;
};

/// Polls and waits until `done`.
inline void serve_until(orrery::net::Endpoint& endpoint, orrery::net::Receiver& receiver,
                        const std::function<bool()>& done) {
  while (!done()) {
    if (endpoint.poll(receiver) == 0 && !done()) endpoint.wait();
  }
}

/// Hands messages to `function` until at least `count` have come.
inline void receive(
    orrery::net::Endpoint& endpoint, std::size_t count,
    const Handler::Function& function = [](int, Bytes) {}) {
  std::size_t received = 0;
  Handler handler([&](int source, Bytes message) {
    ++received;
    function(source, message);
  });
  serve_until(endpoint, handler, [&] { return received >= count; });
}

}  // namespace test
