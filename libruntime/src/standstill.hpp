#pragma once

#include <orrery/detail/stopped_nodes.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace orrery::detail {

/// Where the threads of a job's nodes wait while one of them acts for all. It outlives them.
///
/// A node stops only in its loop, with no handler under way. The mutex orders what it did before
/// and does afterwards with what is done for it in between.
class Standstill {
 public:
  void join(Node& node);
  void leave(const Node& node);

  /// Relaxed: it is a hint, and a node that has missed it is woken and looks again.
  bool is_called() const { return is_called_.load(std::memory_order_relaxed); }
  /// For a node that has nothing to do. Returns when the call is over.
  void attend();
  /// `stop_other_nodes`. It does nothing while another node's call lasts.
  void call(const Node& caller, const std::function<void(const StoppedNodes&)>& act);

 private:
  void dismiss();

  /// Every idle node reads it, so it has a cache line that is seldom written.
  alignas(128) std::atomic<bool> is_called_ = false;
  alignas(128) std::mutex mutex_;
  std::condition_variable all_stand_;
  std::condition_variable dismissed_;
  std::vector<Node*> nodes_;  ///< Null for one that has yet to start, or has ended.
  std::size_t standing_ = 0;
  std::uint64_t dismissals_ = 0;
};

}  // namespace orrery::detail
