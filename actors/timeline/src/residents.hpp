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
/// here. An event goes straight to its element, or by way of its home if this node has not been
/// told of its move.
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
    if (!is_one_block_ || index >= array_.size) return node_of(index) == node_;
    if (shard_->locations().are_all_at_home()) return in_block(index);
    return shard_->locations().of(index) == (in_block(index) ? LocationTable::at_home : node_);
  }

  struct Resident {
    void* object = nullptr;  ///< Null if it has ended.
    EventCounters* counters = nullptr;
  };

  // These are for an element that lives here, or has ended here. What they give is valid until the
  // next call.

  [[gnu::always_inline]] Resident find(std::uint32_t index) {
    if (!table_.empty()) return table_[index];
    if (in_block(index)) [[likely]] {
      const std::uint32_t slot = index - block_begin_;
      return {shard_->migrates() ? shard_->at(slot) : shard_->element(index), &counters_[slot]};
    }
    return look_for(index);
  }
  EventCounters& counters(std::uint32_t index) { return *find(index).counters; }

  /// For an element that has ended, or left.
  void forget(std::uint32_t index) {
    if (others_.erase(index) == 0) ++forgotten_;
    if (!table_.empty()) table_[index] = {nullptr, &of_the_ended_};
  }

  /// While no element can come, a table finds guests as quickly as the others.
  void use_table(bool is_wanted);

 private:
  struct Other {
    void* object = nullptr;
    EventCounters counters;
  };

  bool in_block(std::uint32_t index) const { return index - block_begin_ < block_size_; }
  void add_slots();
  Resident look_for(std::uint32_t index);
  Resident look_in_shard(std::uint32_t index);

  ArrayHandle array_;
  ElementKind kind_;
  int node_;
  ArrayShard* shard_ = nullptr;
  std::size_t slots_ = 0;
  // Where the elements that have their home here are consecutive, a subtraction finds a slot.
  std::uint32_t block_begin_ = 0;
  std::uint32_t block_size_ = 0;
  bool is_one_block_ = true;
  /// By slot. It stops growing once half are gone, since others may come and go without end.
  std::vector<EventCounters> counters_;
  std::size_t forgotten_ = 0;
  boost::unordered_flat_map<std::uint32_t, Other> others_;  ///< Guests, and those of later slots.
  EventCounters of_the_ended_;
  std::vector<Resident> table_;  ///< By index.
};

}  // namespace orrery::detail
