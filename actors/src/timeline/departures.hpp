#pragma once

#include <orrery/node.hpp>

#include <algorithm>
#include <concepts>
#include <vector>

#include "timeline/pending.hpp"

namespace orrery::detail {

/// Gathers the events that are bound for other nodes.
class Departures {
 public:
  /// `box` is read only if the event is boxed.
  void add(int node, const Pending& event, std::span<const std::byte> box) {
    if (consignments_.empty()) consignments_.resize(node_count());
    Consignment& consignment = consignments_[node];
    if (consignment.events.empty()) destinations_.push_back(node);
    consignment.add(event, box);
    earliest_ = std::min(earliest_, event.time);
  }

  /// Shows `send` each consignment of at least `least` events, and empties it.
  void hand_over(std::size_t least, std::invocable<int, const Consignment&> auto send) {
    std::erase_if(destinations_, [&](int node) {
      Consignment& consignment = consignments_[node];
      if (consignment.events.size() < least) return false;
      send(node, consignment);
      consignment.events.clear();
      consignment.boxes.clear();
      return true;
    });
  }

  /// Of the events since `forget_earliest`, whether they have been handed over or not.
  double earliest() const { return earliest_; }
  void forget_earliest() { earliest_ = never; }

 private:
  std::vector<Consignment> consignments_;  ///< By node. Empty until there is something to send.
  std::vector<int> destinations_;
  double earliest_ = never;
};

}  // namespace orrery::detail
