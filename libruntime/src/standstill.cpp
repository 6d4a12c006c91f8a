#include "standstill.hpp"

#include <chrono>
#include <memory>

#include "node.hpp"

namespace orrery::detail {

StoppedNodes::StoppedNodes(std::span<Node* const> nodes) : nodes_(nodes), own_(Node::current()) {
  for (Node* const node : nodes) {
    const Node::Visit visit(node);
    acting_.emplace_back(node->running);
  }
}

StoppedNodes::~StoppedNodes() { own_.become_current(); }

const Acting& StoppedNodes::visit(int node) const {
  nodes_[node]->become_current();
  return acting_[node];
}

bool StoppedNodes::are_silent() const {
  std::uint64_t in_flight = 0;
  for (Node* const node : nodes_) {
    if (node->has_local_work()) return false;
    in_flight += node->outbox.messages_sent() - node->messages_received();
  }
  return in_flight == 0;
}

void Standstill::join(Node& node) {
  const std::scoped_lock lock(mutex_);
  nodes_.resize(node.count);
  nodes_[node.id] = &node;
}

void Standstill::leave(const Node& node) {
  const std::scoped_lock lock(mutex_);
  nodes_[node.id] = nullptr;
}

void Standstill::attend() {
  std::unique_lock lock(mutex_);
  if (!is_called()) return;
  if (++standing_ == nodes_.size()) all_stand_.notify_one();
  dismissed_.wait(lock, [this, earlier = dismissals_] { return dismissals_ != earlier; });
}

void Standstill::call(const Node& caller, const std::function<void(const StoppedNodes&)>& act) {
  std::unique_lock lock(mutex_);
  if (is_called()) return;
  is_called_.store(true, std::memory_order_relaxed);
  standing_ = 1;
  for (Node* const node : nodes_) {
    if (node != nullptr && node != &caller) node->endpoint.wake();
  }
  const auto patience = std::chrono::microseconds(1000 + (50 * caller.count));
  const bool all_stand =
      all_stand_.wait_for(lock, patience, [this] { return standing_ == nodes_.size(); });
  lock.unlock();

  const std::unique_ptr<Standstill, decltype([](Standstill* own) { own->dismiss(); })> guard(this);
  if (all_stand) act(StoppedNodes(nodes_));
}

void Standstill::dismiss() {
  {
    const std::scoped_lock lock(mutex_);
    is_called_.store(false, std::memory_order_relaxed);
    ++dismissals_;
  }
  dismissed_.notify_all();
}

bool can_stop_other_nodes() { return Node::current().standstill != nullptr; }

void stop_other_nodes(const std::function<void(const StoppedNodes&)>& act) {
  const Node& node = Node::current();
  node.standstill->call(node, act);
}

}  // namespace orrery::detail
