#pragma once

#include <orrery/net/buffer.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>

namespace orrery::graph {
struct Fabric;
}

namespace orrery::net {

/// Time since the network started: real, or virtual on the switch.
using Time = std::chrono::nanoseconds;

/// The job has failed. `what()` is the first cause, the same on every node.
class JobFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Takes messages from `Endpoint::poll`.
class Receiver {
 public:
  virtual ~Receiver() = default;

  /// `message` is aligned to 8 bytes and valid only during the call: a short one still lies in
  /// the slot that its sender wrote. The receiver may send, but neither poll nor wait.
  virtual void receive(int source, std::span<const std::byte> message) = 0;

  /// A transport may ask where the body of a long message should go, once it has the `head` that
  /// was given to `send`. With an answer other than null, it writes the body there, over several
  /// polls perhaps, and then calls `placed` instead of `receive`. That saves a copy.
  virtual std::byte* place(int /*source*/, std::span<const std::byte> /*head*/,
                           std::size_t /*body_size*/) {
    return nullptr;
  }
  virtual void placed(int /*source*/, std::span<const std::byte> /*head*/) {}
};

/// One node's access to the network. Messages of any size arrive exactly once, and in order for
/// each sender and receiver. Only `wake` may be called from another thread.
class Endpoint {
 public:
  Endpoint(int node, int node_count) : node_(node), node_count_(node_count) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  int node() const { return node_; }
  int node_count() const { return node_count_; }
  /// How many nodes draw on this machine's memory, this one included.
  virtual int nodes_on_host() const { return node_count_; }
  /// Whether messages to `destination` pass through memory that both nodes see.
  virtual bool shares_memory_with(int /*destination*/) const { return false; }

  /// Returns `size` bytes, aligned to 8, in which to write a message; `commit` then sends it. It
  /// never blocks: what finds no room in the network waits in the destination's backlog, and moves
  /// on during later polls. A reservation that is not committed before the next is dropped.
  virtual std::byte* reserve(int destination, std::size_t size) = 0;
  virtual void commit() = 0;

  /// Sends a copy of `head` followed by `body` as one message. Like `reserve`, it never blocks.
  virtual void send(int destination, std::span<const std::byte> head,
                    std::span<const std::byte> body = {});

  /// Sends a message that is no part of the program, such as a termination wave. It is ordered only
  /// among its own kind: on the switch it takes no time, uses no link and is not counted.
  virtual void send_out_of_band(int destination, std::span<const std::byte> message) {
    send(destination, message);
  }

  /// Like `send`, but what finds no room is not copied: `body` must stay as it is until `returned`
  /// is called, from this or a later call to the endpoint. `returned` must not use the endpoint.
  virtual void lend(int destination, std::span<const std::byte> head,
                    std::span<const std::byte> body, const std::function<void()>& returned);

  /// The bytes that wait on this node for room in the network, for one destination or for all.
  virtual std::size_t backlog(int destination) const = 0;
  virtual std::size_t backlog() const = 0;

  /// Moves the backlog on, hands a bounded number of arrived messages to `receiver`, and returns
  /// how many. Throws `JobFailed` once the job has failed.
  virtual std::size_t poll(Receiver& receiver) = 0;

  /// Returns when a poll has something to do, `wake` has been called since the last wait, or
  /// `deadline` has come; and perhaps sooner. It spins briefly if there are cores to spare, then
  /// sleeps. Throws `JobFailed` once the job has failed.
  virtual void wait(Time deadline = Time::max()) = 0;
  virtual void wake() = 0;
  /// Says whether another thread is yet to `wake` this node. When every node waits, with no
  /// deadline and nothing in flight, the switch fails the job as stuck unless one expects that.
  virtual void expect_wake(bool /*expected*/) {}

  /// Uninitialised memory that can pass to another node of this host without a copy.
  virtual RawBuffer allocate(std::size_t size);
  /// Whether `buffer` can reach `destination` as a ticket. If not, its bytes have to be sent.
  virtual bool can_hand_over(const RawBuffer& buffer, int destination) const;
  /// Gives up a buffer that `can_hand_over`. Its ticket is to be redeemed exactly once.
  virtual BufferTicket hand_over(RawBuffer buffer);
  virtual RawBuffer take_over(BufferTicket ticket);
  /// This node's address for a buffer that `owner` has handed over and nobody has yet taken. Null
  /// if the two share no memory.
  virtual std::byte* reach(int owner, BufferTicket ticket) const;

  virtual Time now() const = 0;
  /// Whether `now` is virtual, and so stands still while this node computes.
  virtual bool has_virtual_time() const { return false; }
  /// Accounts for computation in virtual time. Real time passes by itself.
  virtual void charge(Time /*duration*/) {}
  /// The network that is modelled. Null on a real one.
  virtual const graph::Fabric* modelled_fabric() const { return nullptr; }

  /// Fails the job on every node, unless it has failed already, and throws the first cause.
  [[noreturn]] virtual void fail(const std::string& cause) = 0;

 private:
  int node_;
  int node_count_;
};

}  // namespace orrery::net
