#pragma once

#include <orrery/net/endpoint.hpp>

#include <deque>
#include <memory>
#include <optional>

namespace caf {
// NOLINTBEGIN(readability-identifier-naming): the names are CAF's.
class actor_system;
class execution_unit;
class node_id;
class resumable;
// NOLINTEND(readability-identifier-naming)
}  // namespace caf

namespace orrery::detail {

class Node;

/// CAF's name for one of the job's nodes, and the way back.
caf::node_id caf_node(int node);
int node_number(const caf::node_id& node);

/// A node's CAF actor system, which has no threads: the node's loop runs its actors and timeouts.
class CafScheduler {
 public:
  explicit CafScheduler(Node& node);
  CafScheduler(const CafScheduler&) = delete;
  CafScheduler& operator=(const CafScheduler&) = delete;
  ~CafScheduler();

  caf::actor_system& system();
  caf::execution_unit& unit();

  /// Ends the system, whose actors may still use this object as they go.
  void shut_down();

  bool has_work() const { return !ready_.empty() || has_timeouts_; }
  /// Fires the timeouts that are due and gives each ready actor a turn. Says whether any ran.
  bool run();
  /// When `run` next has something to do, if ever.
  std::optional<net::Time> next_due();

 private:
  class Clock;
  class Coordinator;
  struct Parts;

  bool resume_ready();

  Node& node_;
  std::deque<caf::resumable*> ready_;
  bool has_timeouts_ = false;
  Coordinator* coordinator_ = nullptr;
  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery::detail
