#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "switch/switching.hpp"

namespace orrery::net::emulation {

/// Takes each message from its sender's port, through the fabric and the shuffle, to its receiver.
class Traffic final : private Terminals {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void backlog_has_shrunk(int node) = 0;
    virtual void deliver(Message& message) = 0;
  };

  Traffic(const graph::Fabric& fabric, std::optional<std::uint64_t> shuffle, Agenda& agenda,
          Listener& listener);

  void send(Message& message);
  bool is_idle() const { return in_flight_ == 0; }

  /// The bytes that have not yet left their sender.
  std::size_t backlog(int source) const { return backlog_by_node_[source]; }
  std::size_t backlog(int source, int destination) const;

  /// Fills in the figures about messages and links, given `virtual_seconds`.
  void complete(SwitchReport& report) const;

 private:
  /// Sends one message at a time: first its start-up, then its bytes.
  struct Port {
    Queue<Message> waiting;
    bool is_busy = false;
    int source = 0;
    int destination = 0;   ///< Of the message that it is busy with.
    std::size_t size = 0;  ///< Likewise.
    Event event;
  };

  /// Only pairs with something outstanding have an entry, or memory would grow with nodes squared.
  template <class T>
  using ByPair = boost::unordered_flat_map<std::pair<int, int>, T>;

  Port& port_of(const Message& message);
  void start_next(Port& port);
  void end_sending(Port& port);
  void departs(const Message& message, Time time) override;
  void arrives(Message& message, Time time) override;
  Time shuffled(const Message& message, Time arrival);
  void deliver(Message& message);

  const graph::Fabric& fabric_;
  Agenda& agenda_;
  Listener& listener_;
  Links links_;
  std::unique_ptr<Switching> switching_;
  int ports_per_node_;
  std::vector<Port> ports_;
  std::vector<std::size_t> backlog_by_node_;
  ByPair<std::size_t> backlog_by_pair_;

  std::optional<std::mt19937_64> shuffle_;
  ByPair<const Message*> last_shuffled_;

  std::uint64_t in_flight_ = 0;
  std::uint64_t messages_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace orrery::net::emulation
