// Orrery's shm transport, through its public interface.

#include <orrery/net/network.hpp>

#include <cstring>

#include "drill.hpp"

namespace bench::transport {
namespace {

using namespace orrery::net;
using Bytes = std::span<const std::byte>;

/// Counts messages, and has `Derived` read them.
template <class Derived>
class EndpointLink : public Receiver {
 public:
  void receive(int /*source*/, Bytes message) final {
    static_cast<Derived&>(*this).read(number_++, message);
  }

  /// A poll in a stream runs ahead of the number that is asked for.
  void receive(Word number) {
    if (number == 0) number_ = 0;
    while (number_ <= number) {
      if (endpoint_.poll(*this) == 0) endpoint_.wait();
    }
  }

  void finish() { drain_backlog(); }

 private:
  friend Derived;
  EndpointLink(Endpoint& endpoint, const Order& order)
      : endpoint_(endpoint), order_(order), peer_(1 - endpoint.node()) {}

  void drain_backlog() {
    while (endpoint_.backlog(peer_) != 0) {
      endpoint_.wait();
      endpoint_.poll(*this);
    }
  }

  Endpoint& endpoint_;
  Order order_;
  int peer_;
  Word number_ = 0;
};

/// Sends from ordinary memory.
class CopyLink : public EndpointLink<CopyLink> {
 public:
  CopyLink(Endpoint& endpoint, const Order& order)
      : EndpointLink(endpoint, order), out_(order), in_(order) {}

  void send(Word number) {
    if (order_.size == sizeof number) {
      std::memcpy(endpoint_.reserve(peer_, sizeof number), &number, sizeof number);
      endpoint_.commit();
    } else {
      compose(order_, number, out_.words());
      endpoint_.send(peer_, {}, std::as_bytes(out_.words()));
    }
    if (number % 64 == 63 && order_.pattern == Pattern::stream) drain_backlog();
  }

  void read(Word number, Bytes message) const {
    check(order_, number,
          {reinterpret_cast<const Word*>(message.data()), message.size() / sizeof(Word)});
  }

  std::byte* place(int /*source*/, Bytes /*head*/, std::size_t /*body_size*/) override {
    return order_.pattern == Pattern::placed ? std::as_writable_bytes(in_.words()).data() : nullptr;
  }
  void placed(int source, Bytes /*head*/) override { receive(source, std::as_bytes(in_.words())); }

 private:
  Memory out_;
  Memory in_;
};

/// Passes one buffer to and fro.
class BufferLink : public EndpointLink<BufferLink> {
 public:
  BufferLink(Endpoint& endpoint, const Order& order)
      : EndpointLink(endpoint, order), buffer_(endpoint.allocate(order.size)) {
    std::iota(buffer_.begin(), buffer_.end(), Word{0});
  }

  void send(Word number) {
    compose(order_, number, buffer_);
    const BufferTicket ticket = endpoint_.hand_over(std::move(buffer_.raw()));
    endpoint_.send(peer_, std::as_bytes(std::span(&ticket, 1)));
  }

  void read(Word number, Bytes message) {
    BufferTicket ticket;
    std::memcpy(&ticket, message.data(), sizeof ticket);
    buffer_ = Buffer<Word>(endpoint_.take_over(ticket));
    check(order_, number, buffer_);
  }

 private:
  Buffer<Word> buffer_;
};

template <class L>
double run(Endpoint& endpoint, const Order& order) {
  L link(endpoint, order);
  const double seconds = drill(link, endpoint.node(), order);
  link.finish();
  return seconds;
}

}  // namespace
}  // namespace bench::transport

int main(int argc, char** argv) {
  using namespace bench::transport;
  if (argc != 2) return 2;
  launch({.nodes = 2, .transport = Transport::shm}, [&](Endpoint& endpoint) {
    bind_to_core(endpoint.node());
    serve(argv[1], endpoint.node(), [&](const Order& order) {
      return order.pattern == Pattern::buffers ? run<BufferLink>(endpoint, order)
                                               : run<CopyLink>(endpoint, order);
    });
  });
}
