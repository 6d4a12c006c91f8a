// Registered memory: node 0 lends out a table, and every other process fills in its own entry.

#include <orrery/net/network.hpp>
#include <orrery/net/port.hpp>

#include <array>
#include <iostream>

namespace net = orrery::net;

constexpr int nodes = 4;

template <class T>
std::span<std::byte> bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

void complete(net::Port& port, net::CompletionQueue& queue) {
  if (port.wait(queue).status != net::Status::done) throw std::runtime_error("a transfer failed");
}

void collect(net::Port& port, net::CompletionQueue& queue) {
  std::array<int, nodes> squares{};
  const net::Region table = port.register_memory(bytes_of(squares), net::Rights::write);
  net::RemoteRegion handle = table.remote();
  const net::Region message = port.register_memory(bytes_of(handle));
  for (int node = 1; node < nodes; ++node) {
    port.post_send(node, {message.all(), queue});
    port.post_receive(node, {message.slice(0, 0), queue});  // Empty: it only says "done".
  }
  for (int left = 2 * (nodes - 1); left > 0; --left) complete(port, queue);
  for (const int square : squares) std::cout << square << '\n';
}

void contribute(net::Port& port, net::CompletionQueue& queue, int node) {
  net::RemoteRegion table;
  const net::Region message = port.register_memory(bytes_of(table));
  port.post_receive(0, {message.all(), queue});
  complete(port, queue);

  int square = node * node;
  const net::Region entry = port.register_memory(bytes_of(square));
  port.post_write(table, node * sizeof square, {entry.all(), queue});
  complete(port, queue);

  port.post_send(0, {entry.slice(0, 0), queue});
  complete(port, queue);
}

int main() {
  net::launch({.nodes = nodes, .transport = net::Transport::shm}, [](net::Endpoint& endpoint) {
    net::CompletionQueue queue;
    net::Port port(endpoint);
    endpoint.node() == 0 ? collect(port, queue) : contribute(port, queue, endpoint.node());
  });
}
