#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "guest_scheduler.hpp"

namespace caf {
// NOLINTBEGIN(readability-identifier-naming): the names are CAF's.
class actor_system;
class execution_unit;
class node_id;
class resumable;
// NOLINTEND(readability-identifier-naming)
}  // namespace caf

namespace orrery::detail {

class CafBridge;
class Node;

/// CAF's name for one of the job's nodes, and the way back.
caf::node_id caf_node(int node);
int node_number(const caf::node_id& node);

/// A node's CAF actor system, which has no threads: the node's loop runs its actors and timeouts.
class CafScheduler final : public GuestScheduler {
 public:
  explicit CafScheduler(Node& node);
  CafScheduler(const CafScheduler&) = delete;
  CafScheduler& operator=(const CafScheduler&) = delete;
  ~CafScheduler() override;

  caf::actor_system& system();
  caf::execution_unit& unit();
  CafBridge& bridge();

  bool has_work() const override { return !ready_.empty() || has_timeouts_; }
  bool run() override;
  std::optional<net::Time> next_due() override;
  void shut_down() override;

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
  std::unique_ptr<CafBridge> bridge_;
};

}  // namespace orrery::detail
