// The transport without actors: a token goes round three processes, and each adds its number.

#include <orrery/net/network.hpp>

#include <cstring>
#include <iostream>
#include <optional>

namespace net = orrery::net;

struct Inbox : net::Receiver {
  std::optional<int> token;

  void receive(int /*source*/, std::span<const std::byte> message) override {
    std::memcpy(&token.emplace(), message.data(), sizeof(int));
  }
};

void pass(net::Endpoint& endpoint, int token) {
  const int next = (endpoint.node() + 1) % endpoint.node_count();
  std::memcpy(endpoint.reserve(next, sizeof token), &token, sizeof token);
  endpoint.commit();
}

int main() {
  net::launch({.nodes = 3, .transport = net::Transport::shm}, [](net::Endpoint& endpoint) {
    if (endpoint.node() == 0) pass(endpoint, 100);
    Inbox inbox;
    while (endpoint.poll(inbox) == 0) endpoint.wait();
    if (endpoint.node() != 0) return pass(endpoint, *inbox.token + endpoint.node());
    std::cout << "the token came back as " << *inbox.token << '\n';
  });
}
