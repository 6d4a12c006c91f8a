// orrery::net without actors: endpoints, buffers, registered memory and the switch's report.

#include <orrery/graph/fabric.hpp>
#include <orrery/net/network.hpp>
#include <orrery/net/port.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "expect.hpp"

namespace {

namespace net = orrery::net;
using namespace std::chrono_literals;
using Bytes = std::span<const std::byte>;

Bytes bytes_in(std::string_view text) { return std::as_bytes(std::span(text)); }
std::string text_in(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Keeps what the other of two nodes sends.
class Letterbox final : public net::Receiver {
 public:
  explicit Letterbox(net::Endpoint& endpoint) : endpoint_(endpoint) {}

  std::string next() {
    while (letters_.empty()) serve();
    std::string letter = std::move(letters_.front());
    letters_.pop_front();
    return letter;
  }
  void serve() {
    if (endpoint_.poll(*this) == 0) endpoint_.wait(endpoint_.now() + 1ms);
  }

 private:
  void receive(int source, Bytes message) override {
    expect(source == 1 - endpoint_.node());
    letters_.push_back(text_in(message));
  }
  std::byte* place(int /*source*/, Bytes /*head*/, std::size_t body_size) override {
    body_.resize(body_size);
    return body_.data();
  }
  void placed(int /*source*/, Bytes head) override {
    letters_.push_back(text_in(head) + text_in(body_));
  }

  net::Endpoint& endpoint_;
  std::deque<std::string> letters_;
  std::vector<std::byte> body_;
};

void messages(net::Endpoint& endpoint) {
  expect(endpoint.node_count() == 2);
  const std::string tome(3'000'000, 'x');
  Letterbox box(endpoint);
  if (endpoint.node() == 1) {
    expect(box.next() == "in place");
    expect(box.next() == "head and body");
    expect(box.next() == "lent" + tome);
    endpoint.send(0, bytes_in("thanks"));
    return;
  }
  std::ranges::copy(bytes_in("in place"), endpoint.reserve(1, 8));
  endpoint.commit();
  endpoint.send(1, bytes_in("head"), bytes_in(" and body"));
  bool returned = false;
  endpoint.lend(1, bytes_in("lent"), bytes_in(tome), [&] { returned = true; });
  expect(box.next() == "thanks");
  while (!returned) box.serve();
  expect(endpoint.backlog() == 0 && endpoint.backlog(1) == 0);
}

using Handles = std::array<net::RemoteRegion, 4>;

void lend_regions(net::Port& port, net::CompletionQueue& queue) {
  std::array<std::byte, 4> own{};
  const net::Region open = port.allocate(4, net::Rights::read_write);
  const net::Region inbox = port.register_memory(own, net::Rights::write);
  const net::Region shown = port.allocate(4, net::Rights::read);
  Handles handles{open.remote(), inbox.remote(), shown.remote(),
                  port.allocate(4, net::Rights::none).remote()};
  const net::Region message = port.register_memory(std::as_writable_bytes(std::span(handles)));
  port.post_send(1, {.memory = message.all(), .queue = queue, .tag = 11});
  const net::Completion sent = port.wait(queue);
  expect(sent.tag == 11 && sent.operation == net::Operation::send && sent.peer == 1);
  expect(sent.status == net::Status::done && sent.size == sizeof handles);

  const net::Descriptor too_short{shown.slice(0, 1), queue};
  port.post_receive(1, too_short);
  const net::Completion received = port.wait(queue);
  expect(received.operation == net::Operation::receive);
  expect(received.status == net::Status::truncated);
  expect(text_in(own) == "word" && text_in(open.bytes()) == "word");
}

void use_regions(net::Port& port, net::CompletionQueue& queue) {
  Handles handles;
  const net::Region message = port.register_memory(std::as_writable_bytes(std::span(handles)));
  port.post_receive(0, {message.all(), queue});
  expect(port.wait(queue).status == net::Status::done);
  const auto& [open, inbox, shown, gone] = handles;
  expect(open.node == 0 && open.size == 4 && open.key != inbox.key);

  const net::Region word = port.allocate(4);
  std::ranges::copy(bytes_in("word"), word.bytes().begin());
  const auto write = [&](const net::RemoteRegion& region, std::uint64_t offset) {
    port.post_write(region, offset, {word.all(), queue});
    const net::Completion completion = port.wait(queue);
    expect(completion.operation == net::Operation::write);
    return completion.status;
  };
  expect(write(open, 0) == net::Status::done && write(inbox, 0) == net::Status::done);
  expect(write(open, 1) == net::Status::out_of_bounds);
  expect(write(shown, 0) == net::Status::forbidden && write(gone, 0) == net::Status::no_region);

  const net::Slice front = word.slice(0, 2);
  port.post_read(open, 2, {front, queue});
  expect(port.wait(queue).operation == net::Operation::read && text_in(word.bytes()) == "rdrd");
  port.poll();
  expect(!queue.pop());
  port.post_send(0, {word.all(), queue});
  port.wait(queue);
}

void buffers(net::Endpoint& endpoint) {
  Letterbox box(endpoint);
  net::BufferTicket ticket;
  const auto ticket_bytes = std::as_writable_bytes(std::span(&ticket, 1));
  if (endpoint.node() == 0) {
    net::Buffer<int> numbers(endpoint.allocate(2 * sizeof(int)));
    numbers[0] = 6;
    numbers.data()[1] = 7;
    expect(endpoint.can_hand_over(numbers.raw(), 1));
    ticket = endpoint.hand_over(std::move(numbers.raw()));
    endpoint.send(1, ticket_bytes);
    return;
  }
  std::ranges::copy(bytes_in(box.next()), ticket_bytes.begin());
  const std::byte* const address = endpoint.reach(0, ticket);
  const net::Buffer<int> numbers(endpoint.take_over(ticket));
  expect(numbers.raw().data() == address && numbers.size() == 2 && !numbers.empty());
  expect(*numbers.begin() == 6 && numbers[1] == 7 && numbers.end() == numbers.data() + 2);
}

void ports(net::Endpoint& endpoint) {
  net::CompletionQueue queue;
  net::Port port(endpoint);
  endpoint.node() == 0 ? lend_regions(port, queue) : use_regions(port, queue);
}

void on(net::Transport transport) {
  const bool emulated = transport == net::Transport::emulated_switch;
  const net::MemoryOptions memory{
      .ring_budget = 1 << 24, .ring_bytes = 1 << 16, .pool_bytes = 1 << 26};
  net::Options options{.nodes = 2, .transport = transport, .memory = memory, .host_timeout = 60s};
  if (emulated) options.shuffle = 1;
  net::launch(options, messages);
  net::launch(options, ports);
  if (!emulated) net::launch(options, buffers);

  const net::NodeMain give_up = [&](net::Endpoint& endpoint) {
    if (endpoint.node() == 1) endpoint.fail("given up");
    Letterbox(endpoint).next();
  };
  options.on_unnoticed_failure = [](const std::string& cause) {
    expect(mentions(cause, "given up"));
  };
  expect(throws<net::JobFailed>([&] { net::launch(options, give_up); }));
}

/// After 1 µs of work, 20,000 bytes cross two links: 1 + 10 + 0.2 + 20 µs.
void modelled() {
  const net::Options options{.transport = net::Transport::emulated_switch,
                             .fabric = "mesh:1x3,startup=10us,hop=100ns,bandwidth=1GB/s"};
  const std::unique_ptr<net::Network> network =
      net::Network::start(options, [](net::Endpoint& endpoint) {
        if (endpoint.node() != 2) return;
        struct Sink : net::Receiver {
          void receive(int /*source*/, Bytes /*message*/) override {}
        } sink;
        while (endpoint.poll(sink) == 0) endpoint.wait();
        expect(endpoint.now() == net::Time(31'200));
      });
  net::Endpoint& endpoint = network->endpoint();
  endpoint.charge(1us);
  endpoint.send(2, std::vector<std::byte>(20'000));
  network->join();

  const net::SwitchReport report = *network->report();
  expect(is_near(report.virtual_seconds, 31.2e-6) && report.messages == 1);
  expect(report.bytes == 20'000 && report.rejected_messages == 0);
  expect(report.link_bytes.at(report.topology.route(0, 1).at(0)) == 20'000);
  const net::LinkLoad load = report.busiest_links.at(0);
  expect(load.bytes == 20'000 && is_near(load.utilisation, 20 / 31.2));
  expect(mentions(report.repeat_flags, "--fabric") && mentions(net::to_string(report), load.link));
}

}  // namespace

int main() {
  expect(net::default_transport() == net::Transport::threads);
  on(net::Transport::shm);
  on(net::Transport::threads);
  on(net::Transport::emulated_switch);
  modelled();
}
