#pragma once

#include <orrery/node.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <concepts>
#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// Collects the events that are bound for other nodes.
///
/// The nodes that follow this one within the radix are near. They hear from it after every window,
/// and their batches are kept. A node among thousands keeps none for the rest.
class Departures {
 public:
  int radix() const { return radix_; }

  /// `box` is read only if the event is boxed.
  void add(int node, const Pending& event, std::span<const std::byte> box) {
    const int distance = node - node_ + (node < node_ ? nodes_ : 0);
    (distance < radix_ ? near_[distance] : far_[node]).add(event, box);
    earliest_ = std::min(earliest_, event.time);
    are_none_ = false;
  }

  EventBatch& near(int distance) { return near_[distance]; }

  /// Shows `send` each batch that has at least so many events, and empties it.
  void hand_over(std::size_t least_near, std::size_t least_far,
                 std::invocable<int, const EventBatch&> auto send) {
    for (int distance = 1; distance < radix_; ++distance) {
      if (near_[distance].events.size() < least_near) continue;
      send((node_ + distance) % nodes_, near_[distance]);
      near_[distance].clear();
    }
    if (far_.empty()) return;
    boost::unordered::erase_if(far_, [&](const auto& entry) {
      if (entry.second.events.size() < least_far) return false;
      send(entry.first, entry.second);
      return true;
    });
  }

  // These two tell of the events since `forget`, whether they have been handed over or not.
  bool are_none() const { return are_none_; }
  double earliest() const { return earliest_; }
  void forget() {
    are_none_ = true;
    earliest_ = never;
  }

 private:
  int node_ = this_node();
  int nodes_ = node_count();
  /// A few nodes all tell each other. Many take several rounds, with fewer messages in all.
  int radix_ = nodes_ <= 16 ? nodes_ : 4;
  std::vector<EventBatch> near_ = std::vector<EventBatch>(radix_);  ///< By distance.
  boost::unordered_flat_map<int, EventBatch> far_;
  bool are_none_ = true;
  double earliest_ = never;
};

}  // namespace orrery::detail
