#pragma once

#include <orrery/net/network.hpp>

#include <atomic>
#include <optional>

#include "switch/fiber.hpp"
#include "switch/message.hpp"

namespace orrery::net::emulation {

class Simulation;

/// An emulated node. It runs, with the agenda's clock standing still, until it polls or waits.
class Node final : public Endpoint {
 public:
  Node(Simulation& simulation, int node, int node_count);

  std::byte* reserve(int destination, std::size_t size) override;
  void commit() override;
  void send_out_of_band(int destination, std::span<const std::byte> message) override;
  std::size_t backlog(int destination) const override;
  std::size_t backlog() const override;
  std::size_t poll(Receiver& receiver) override;
  void wait(Time deadline) override;
  void wake() override;
  void expect_wake(bool expected) override { expects_wake_ = expected; }

  Time now() const override { return clock_; }
  bool has_virtual_time() const override { return true; }
  void charge(Time duration) override;
  const graph::Fabric* modelled_fabric() const override;
  [[noreturn]] void fail(const std::string& cause) override;

  /// Gives the node a fiber on which `main` runs from time 0. Node 0 runs on its caller's stack.
  void start(const NodeMain& main);
  /// Ends a node that is running, once the agenda has caught up with its clock.
  void finish();
  /// After a failure, lets a fiber that has begun run to its end.
  void unwind();

  void deliver(Message& message);
  void backlog_has_shrunk();
  /// Acts on a call of `wake`, on the simulation's thread.
  void notice_wake();

  bool is_finished() const { return state_ == State::finished; }
  bool is_waiting() const { return state_ == State::waiting; }
  bool expects_wake() const { return expects_wake_ && !is_finished(); }

 private:
  enum class State {
    running,
    ready,    ///< To run when the agenda reaches its clock.
    waiting,  ///< For a message, a wake or its deadline.
    finished
  };

  void run(const NodeMain& main);
  void make_ready();
  void take_turn();
  /// Lets the simulation go on until this node's next turn.
  void yield();
  void catch_up();
  void sleep_until(Time deadline);

  Simulation& simulation_;
  std::optional<Fiber> fiber_;
  State state_ = State::running;
  Event turn_;
  Time clock_{};
  Queue<Message> inbox_;
  Message* reserved_ = nullptr;
  int empty_polls_ = 0;
  bool has_begun_ = false;
  bool expects_wake_ = false;
  /// It has seen a backlog, and so may be waiting for it to shrink.
  mutable bool watches_backlog_ = false;
  bool backlog_has_shrunk_ = false;
  std::atomic<bool> is_woken_ = false;
};

}  // namespace orrery::net::emulation
