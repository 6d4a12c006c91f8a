#pragma once

#include <orrery/net/network.hpp>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "switch/node.hpp"
#include "switch/pool.hpp"
#include "switch/traffic.hpp"

namespace orrery::net::emulation {

/// The emulated switch: all nodes and their fabric, on the caller's thread. Whenever node 0 waits,
/// its stack runs the agenda, and with that the other nodes.
class Simulation final : public Network, private Traffic::Listener {
 public:
  Simulation(const Options& options, NodeMain node_main);
  ~Simulation() override;

  Endpoint& endpoint() override { return nodes_.front(); }
  void join() override;
  std::optional<SwitchReport> report() const override;

  // The rest serves the nodes.
  const graph::Fabric& fabric() const { return fabric_; }
  Agenda& agenda() { return agenda_; }
  Traffic& traffic() { return traffic_; }

  Message& new_message() { return messages_.take(); }
  void discard(Message& message);
  void send_out_of_band(Message& message) { out_of_band_.push_back(message); }

  /// Makes the next thing happen, or fails the job if nothing ever can.
  void step();
  void count_ready_nodes(int change) { ready_nodes_ += change; }
  void count_finished_node() { ++finished_nodes_; }
  /// Sets `is_woken` and has the node notice it. May be called from any thread.
  void wake(Node& node, std::atomic<bool>& is_woken);

  /// Keeps the first cause, with the flags that repeat the run, and returns it.
  const std::string& record_failure(const std::string& cause);
  bool has_failed() const { return failure_.has_value(); }
  void throw_if_failed() const {
    if (has_failed()) throw JobFailed(*failure_);
  }

 private:
  void backlog_has_shrunk(int node) override { nodes_[node].backlog_has_shrunk(); }
  void deliver(Message& message) override { nodes_[message.destination].deliver(message); }

  void notice_wakes();
  void await_wake_or_fail();
  void unwind_nodes();

  graph::Fabric fabric_;
  std::string repeat_flags_;
  NodeMain node_main_;
  Agenda agenda_;
  Pool<Message> messages_;
  Traffic traffic_;
  Queue<Message> out_of_band_;
  std::deque<Event> kills_;
  std::deque<Node> nodes_;
  int ready_nodes_ = 0;
  int finished_nodes_ = 0;
  std::optional<std::string> failure_;

  std::mutex wake_mutex_;
  std::condition_variable wake_called_;
  std::vector<Node*> woken_;
  /// Spares each step the mutex. It may be relaxed, because the mutex guards what it announces.
  std::atomic<bool> has_woken_ = false;
};

}  // namespace orrery::net::emulation
