#pragma once

#include <orrery/net/network.hpp>

#include <cstddef>
#include <cstdint>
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

  orrery::net::Options with_nodes(int nodes) const {
    orrery::net::Options sized = options;
    sized.nodes = nodes;
    return sized;
  }
};

/// Every network that has to pass the conformance suite. Each must take 1, 2, 3 and 5 nodes.
inline std::vector<NetworkKind> networks() {
  using orrery::net::Transport;
  const orrery::net::MemoryOptions smallest{.ring_bytes = 1024, .pool_bytes = 0};
  return {
      {"threads", {.transport = Transport::threads}},
      {"threads, smallest rings", {.transport = Transport::threads, .memory = smallest}},
      {"shm", {.transport = Transport::shm}},
      {"shm, smallest rings", {.transport = Transport::shm, .memory = smallest}},
  };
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
