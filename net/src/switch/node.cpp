#include "switch/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <utility>

#include "launch/cause.hpp"
#include "switch/simulation.hpp"

namespace orrery::net::emulation {
namespace {

constexpr std::size_t messages_per_poll = 64;

// A node that polls in a loop would stop the clock for ever. After this many polls in vain it
// counts as spinning, and each further one lets a little time pass.
constexpr int free_polls = 10'000;
constexpr Time spinning_poll = std::chrono::microseconds(1);

}  // namespace

Node::Node(Simulation& simulation, int node, int node_count)
    : Endpoint(node, node_count), simulation_(simulation) {}

std::byte* Node::reserve(int destination, std::size_t size) {
  if (destination < 0 || destination >= node_count()) {
    throw std::out_of_range(fmt::format("node {} sent a message to node {}, in a job of {} nodes",
                                        node(), destination, node_count()));
  }
  if (reserved_ == nullptr) reserved_ = &simulation_.new_message();
  reserved_->source = node();
  reserved_->destination = destination;
  reserved_->size = size;
  reserved_->bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  return reserved_->bytes.get();
}

void Node::commit() {
  reserved_->time = clock_;
  simulation_.traffic().send(*std::exchange(reserved_, nullptr));
}

void Node::send_out_of_band(int destination, std::span<const std::byte> message) {
  std::ranges::copy(message, reserve(destination, message.size()));
  reserved_->time = clock_;
  simulation_.send_out_of_band(*std::exchange(reserved_, nullptr));
}

std::size_t Node::backlog(int destination) const {
  const std::size_t bytes = simulation_.traffic().backlog(node(), destination);
  watches_backlog_ |= bytes > 0;
  return bytes;
}

std::size_t Node::backlog() const {
  const std::size_t bytes = simulation_.traffic().backlog(node());
  watches_backlog_ |= bytes > 0;
  return bytes;
}

std::size_t Node::poll(Receiver& receiver) {
  simulation_.throw_if_failed();
  catch_up();
  if (inbox_.empty()) {
    if (empty_polls_ < free_polls) {
      ++empty_polls_;
      return 0;
    }
    sleep_until(clock_ + spinning_poll);
  }
  const auto discard = [this](Message* message) { simulation_.discard(*message); };
  std::size_t count = 0;
  for (; count < messages_per_poll && !inbox_.empty(); ++count) {
    const std::unique_ptr<Message, decltype(discard)> message(&inbox_.front(), discard);
    inbox_.pop_front();
    empty_polls_ = 0;
    receiver.receive(message->source, {message->bytes.get(), message->size});
  }
  return count;
}

void Node::wait(Time deadline) {
  simulation_.throw_if_failed();
  // Acquires what the waker wrote before it called.
  const auto take_wake = [this] { return is_woken_.exchange(false, std::memory_order_acquire); };
  if (!take_wake() && !backlog_has_shrunk_ && inbox_.empty()) {
    sleep_until(deadline);
    take_wake();
    empty_polls_ = 0;
  }
  backlog_has_shrunk_ = false;
}

void Node::wake() { simulation_.wake(*this, is_woken_); }

void Node::charge(Time duration) {
  if (duration < Time(0)) throw std::invalid_argument("a negative time cannot be charged");
  clock_ += duration;
}

const graph::Fabric* Node::modelled_fabric() const { return &simulation_.fabric(); }

void Node::fail(const std::string& cause) { throw JobFailed(simulation_.record_failure(cause)); }

void Node::start(const NodeMain& main) {
  fiber_.emplace([this, &main] { run(main); });
  make_ready();
}

void Node::run(const NodeMain& main) {
  has_begun_ = true;
  try {
    main(*this);
    finish();
  } catch (...) {
    simulation_.record_failure(cause_of_current_exception(node()));
  }
  state_ = State::finished;
}

void Node::finish() {
  catch_up();
  state_ = State::finished;
  inbox_.clear_and_dispose([this](Message* message) { simulation_.discard(*message); });
  simulation_.count_finished_node();
}

void Node::unwind() {
  if (has_begun_ && !is_finished()) fiber_->resume();
}

void Node::deliver(Message& message) {
  if (is_finished()) {
    simulation_.discard(message);
    return;
  }
  inbox_.push_back(message);
  if (is_waiting()) make_ready();
}

void Node::backlog_has_shrunk() {
  if (!std::exchange(watches_backlog_, false)) return;
  backlog_has_shrunk_ = true;
  if (is_waiting()) make_ready();
}

void Node::notice_wake() {
  // Only a hint: `wait` does the acquiring.
  if (is_waiting() && is_woken_.load(std::memory_order_relaxed)) make_ready();
}

void Node::make_ready() {
  state_ = State::ready;
  simulation_.count_ready_nodes(+1);
  Agenda& agenda = simulation_.agenda();
  agenda.schedule(turn_, std::max(clock_, agenda.now()), [this] {
    simulation_.count_ready_nodes(-1);
    take_turn();
  });
}

void Node::take_turn() {
  state_ = State::running;
  clock_ = simulation_.agenda().now();
  if (fiber_) fiber_->resume();
}

void Node::yield() {
  if (fiber_) {
    fiber_->suspend();
  } else {
    while (state_ != State::running && !simulation_.has_failed()) simulation_.step();
  }
  simulation_.throw_if_failed();
}

void Node::catch_up() {
  if (clock_ <= simulation_.agenda().now()) return;
  make_ready();
  yield();
  empty_polls_ = 0;
}

void Node::sleep_until(Time deadline) {
  state_ = State::waiting;
  if (deadline != Time::max()) {
    simulation_.agenda().schedule(turn_, std::max(deadline, clock_), [this] { take_turn(); });
  }
  yield();
}

}  // namespace orrery::net::emulation
