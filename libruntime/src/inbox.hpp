#pragma once

#include <orrery/net/endpoint.hpp>

#include <boost/lockfree/queue.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace orrery::detail {

/// The one way into a node from other threads. It may outlive the node.
class Inbox {
 public:
  using Action = std::function<void()>;

  explicit Inbox(net::Endpoint& endpoint) : endpoint_(&endpoint) {}
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  /// From any thread: has the node call `action`.
  void post(Action action);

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
  boost::lockfree::queue<Action*> actions_{0};
  /// The node has been woken, and has not found the queue empty since.
  std::atomic<bool> signalled_ = false;
  std::mutex endpoint_mutex_;
  net::Endpoint* endpoint_;
  int holds_ = 0;
};

}  // namespace orrery::detail
