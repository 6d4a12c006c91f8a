#pragma once

#include <orrery/detail/address.hpp>
#include <orrery/net/endpoint.hpp>

#include <boost/lockfree/queue.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace orrery::detail {

/// The one way into a node from other threads. It may outlive the node.
class Inbox {
 public:
  using Action = std::function<void()>;

  Inbox(net::Endpoint& endpoint, std::size_t cap) : endpoint_(&endpoint), cap_(cap) {}
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  /// From any thread: has the node call `action`.
  void post(Action action);
  /// From any thread: has the node send a message. One that finds the memory cap passed is dropped
  /// with all after it, and the node fails the job when it next looks.
  void send(const Address& to, HandlerId handler, std::vector<std::byte> payload);
  /// The memory that such messages take while they wait. Relaxed: it is only a count.
  std::size_t weight() const { return weight_.load(std::memory_order_relaxed); }

  // The rest is for the node's own thread.

  /// Something outside is going to post, so the job must not end before `release`.
  void hold();
  void release();
  bool held() const { return holds_ > 0; }

  /// Runs one action, and says whether there was one.
  bool run_one();
  /// The node is going: nobody is woken from now on.
  void close();

 private:
  void refuse(const Address& to, HandlerId handler);

  boost::lockfree::queue<Action*> actions_{0};
  /// The node has been woken, and has not found the queue empty since.
  std::atomic<bool> signalled_ = false;
  std::atomic<std::size_t> weight_ = 0;
  /// Set once, with the mutex held, when the node has gone or the cap has been passed.
  std::atomic<bool> refuses_ = false;
  std::mutex mutex_;  ///< For the next two.
  net::Endpoint* endpoint_;
  Context first_refused_;
  std::size_t cap_;
  int holds_ = 0;
};

}  // namespace orrery::detail
