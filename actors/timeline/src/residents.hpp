#pragma once

#include <orrery/timeline.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// What a timeline keeps for an element, beside its events.
struct EventCounters {
  std::uint64_t scheduled = 0;
  std::uint64_t handled = 0;
  double load = 0;  ///< Since the last balancing.
};

/// Finds the elements of a timeline's array quickly, and keeps the counters of those that live
/// here. Every node knows of every move, so an event goes straight to its element.
class Residents {
 public:
  explicit Residents(const DrivenArray& array);

  /// To be called after every wait: the array may have grown. Throws if it has been destroyed.
  void refresh();

  ArrayShard& shard() const { return *shard_; }
  const ArrayHandle& array() const { return array_; }
  ElementKind kind() const { return kind_; }
  Index array_size() const { return array_.size; }
  /// The element's address on this node.
  Address address_of(std::uint32_t index) const { return {array_.id, index, node_}; }
  int home_of(std::uint32_t index) const { return array_.placement.node_of(index); }

  void check(Index index) const {
    if (index >= array_.size) [[unlikely]] {
      array_.check_index(index);
    }
  }

  int node_of(std::uint32_t index) const {
    const int home = home_of(index);
    const int away = shard_->locations().of(index);
    return away == LocationTable::at_home ? home : away;
  }

  bool are_all_here() const {
    return array_.placement.nodes == 1 && array_.placement.first_node == node_ &&
           shard_->locations().are_all_at_home();
  }
  bool is_here(std::uint32_t index) const {
    const bool is_plain = shard_->locations().are_all_at_home() &&
                          block_size_ == counters_.size() && index < array_.size;
    return is_plain ? in_block(index) : node_of(index) == node_;
  }

  // These are for an element that lives here, or has ended here.

  EventCounters& counters(std::uint32_t index) {
    return in_block(index) ? counters_[index - block_begin_] : look_for(index);
  }
  /// Null if it has ended.
  void* object(std::uint32_t index) const {
    return shard_->migrates() && in_block(index) ? shard_->at(index - block_begin_)
                                                 : shard_->element(index);
  }

  /// Forgets the counters of an element that leaves.
  void drop(std::uint32_t index) { guests_.erase(index); }

 private:
  bool in_block(std::uint32_t index) const { return index - block_begin_ < block_size_; }
  EventCounters& look_for(std::uint32_t index);

  ArrayHandle array_;
  ElementKind kind_;
  int node_;
  ArrayShard* shard_ = nullptr;
  // Where the elements that have their home here are consecutive, a subtraction finds a slot.
  std::uint32_t block_begin_ = 0;
  std::uint32_t block_size_ = 0;
  std::vector<EventCounters> counters_;  ///< By slot.
  boost::unordered_flat_map<std::uint32_t, EventCounters> guests_;
};

}  // namespace orrery::detail
