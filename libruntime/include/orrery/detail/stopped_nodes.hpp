#pragma once

// Nodes that are threads of one process can stand still, while one of them acts for all.

#include <orrery/detail/host.hpp>

#include <deque>
#include <functional>
#include <span>

namespace orrery::detail {

class Node;

/// All nodes of the job, as the one sees them that acts for the others. Its own is the current node
/// again once this has gone.
class StoppedNodes {
 public:
  explicit StoppedNodes(std::span<Node* const> nodes);
  StoppedNodes(const StoppedNodes&) = delete;
  StoppedNodes& operator=(const StoppedNodes&) = delete;
  ~StoppedNodes();

  /// Makes a node the current one. What this gives says which of its actors is running.
  const Acting& visit(int node) const;
  /// Whether no message is on its way, or waits for a node's next turn.
  bool are_silent() const;

 private:
  std::span<Node* const> nodes_;
  Node& own_;
  std::deque<Acting> acting_;
};

bool can_stop_other_nodes();

/// Asks the other nodes to stop when they next have nothing to do, and calls `act` while they all
/// stand still. It does not call it if they take more than about a millisecond.
void stop_other_nodes(const std::function<void(const StoppedNodes&)>& act);

}  // namespace orrery::detail
