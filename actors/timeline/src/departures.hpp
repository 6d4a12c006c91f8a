#pragma once

#include <orrery/node.hpp>

#include <algorithm>
#include <concepts>
#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// Gathers the events that are bound for other nodes.
class Departures {
 public:
  /// `box` is read only if the event is boxed.
  void add(int node, const Pending& event, std::span<const std::byte> box) {
    if (batches_.empty()) batches_.resize(node_count());
    EventBatch& batch = batches_[node];
    if (batch.events.empty()) destinations_.push_back(node);
    batch.add(event, box);
    earliest_ = std::min(earliest_, event.time);
  }

  /// Shows `send` each batch of at least `least` events, and empties it.
  void hand_over(std::size_t least, std::invocable<int, const EventBatch&> auto send) {
    std::erase_if(destinations_, [&](int node) {
      EventBatch& batch = batches_[node];
      if (batch.events.size() < least) return false;
      send(node, batch);
      batch.events.clear();
      batch.boxes.clear();
      return true;
    });
  }

  /// Of the events since `forget_earliest`, whether they have been handed over or not.
  double earliest() const { return earliest_; }
  void forget_earliest() { earliest_ = never; }

 private:
  std::vector<EventBatch> batches_;  ///< By node. Empty until there is something to send.
  std::vector<int> destinations_;
  double earliest_ = never;
};

}  // namespace orrery::detail
