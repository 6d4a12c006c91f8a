#include "switch/traffic.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

namespace orrery::net::emulation {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<Switching> make_switching(Agenda& agenda, Links& links, Terminals& ends) {
  switch (links.fabric().topology.shape()) {
    case graph::Shape::crossbar:
    case graph::Shape::multistage:
      return make_circuit_switching(agenda, links, ends);
    case graph::Shape::token:
      return make_cut_through_switching(agenda, links, ends);
    default:
      return make_wormhole_switching(agenda, links, ends);
  }
}

}  // namespace

Traffic::Traffic(const graph::Fabric& fabric, std::optional<std::uint64_t> shuffle, Agenda& agenda,
                 Listener& listener)
    : fabric_(fabric),
      agenda_(agenda),
      listener_(listener),
      links_(fabric),
      switching_(make_switching(agenda, links_, *this)),
      ports_per_node_(fabric.topology.ports_per_node()),
      ports_(fabric.topology.node_count() * ports_per_node_),
      backlog_by_node_(fabric.topology.node_count()),
      shuffle_(shuffle) {}

void Traffic::send(Message& message) {
  ++in_flight_;
  if (message.source == message.destination) {
    arrives(message, message.time);
    return;
  }
  ++messages_;
  bytes_ += message.size;
  if (message.size > 0) {
    backlog_by_node_[message.source] += message.size;
    backlog_by_pair_[{message.source, message.destination}] += message.size;
  }
  Port& port = port_of(message);
  port.waiting.push_back(message);
  if (!port.is_busy) start_next(port);
}

std::size_t Traffic::backlog(int source, int destination) const {
  const auto entry = backlog_by_pair_.find({source, destination});
  return entry == backlog_by_pair_.end() ? 0 : entry->second;
}

void Traffic::complete(SwitchReport& report) const {
  report.messages = messages_;
  report.bytes = bytes_;
  links_.complete(report);
}

Traffic::Port& Traffic::port_of(const Message& message) {
  if (ports_per_node_ == 1) return ports_[message.source];
  const int dimension =
      std::countr_zero(static_cast<unsigned>(message.source ^ message.destination));
  return ports_[message.source * ports_per_node_ + dimension];
}

void Traffic::start_next(Port& port) {
  port.is_busy = !port.waiting.empty();
  if (!port.is_busy) return;
  Message& message = port.waiting.front();
  port.waiting.pop_front();
  port.source = message.source;
  port.destination = message.destination;
  port.size = message.size;
  agenda_.schedule(port.event, std::max(agenda_.now(), message.time) + fabric_.startup,
                   [this, &message] { switching_->carry(message); });
}

void Traffic::departs(const Message& message, Time time) {
  Port& port = port_of(message);
  if (time == agenda_.now()) {
    end_sending(port);
  } else {
    agenda_.schedule(port.event, time, [this, &port] { end_sending(port); });
  }
}

void Traffic::end_sending(Port& port) {
  if (port.size > 0) {
    backlog_by_node_[port.source] -= port.size;
    const auto entry = backlog_by_pair_.find({port.source, port.destination});
    entry->second -= port.size;
    if (entry->second == 0) backlog_by_pair_.erase(entry);
    listener_.backlog_has_shrunk(port.source);
  }
  start_next(port);
}

void Traffic::arrives(Message& message, Time time) {
  message.time = shuffle_ ? shuffled(message, time) : time;
  agenda_.schedule(message.event, message.time, [this, &message] { deliver(message); });
}

/// Holds a message back, from when its predecessor is delivered, for x times its own cost, where x
/// exceeds n once in n + 1 draws. So long a tail lets it fall behind any chain of other messages.
Time Traffic::shuffled(const Message& message, Time arrival) {
  const Message*& last = last_shuffled_[{message.source, message.destination}];
  const Time earliest = last == nullptr ? arrival : std::max(arrival, last->time);
  last = &message;

  const Time cost =
      std::clamp<Time>(fabric_.startup + fabric_.transfer_time(message.size), 1us, 1s);
  const auto draw = static_cast<double>(((*shuffle_)() >> 44) + 1) * 0x1p-20;
  return earliest + stretched(cost, 1 / draw - 1);
}

void Traffic::deliver(Message& message) {
  if (shuffle_) {
    const auto last = last_shuffled_.find({message.source, message.destination});
    if (last->second == &message) last_shuffled_.erase(last);
  }
  --in_flight_;
  listener_.deliver(message);
}

}  // namespace orrery::net::emulation
