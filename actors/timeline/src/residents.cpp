#include "residents.hpp"

#include <orrery/node.hpp>

namespace orrery::detail {

Residents::Residents(const ArrayHandle& array) : array_(array), node_(this_node()) { refresh(); }

void Residents::refresh() {
  shard_ = &shard_of(array_.id);
  array_.size = shard_->size();
  const std::size_t slots = shard_->slots();
  if (slots == counters_.size()) return;
  counters_.resize(slots);
  block_begin_ = shard_->address_at(0).index;
  if (shard_->address_at(slots - 1).index - block_begin_ == slots - 1) {
    block_size_ = static_cast<std::uint32_t>(slots);
  }
}

EventCounters& Residents::look_for(std::uint32_t index) {
  const bool is_guest = shard_->migrates() && home_of(index) != node_;
  const std::size_t slot = is_guest ? SIZE_MAX : shard_->slot_of(index);
  // An element has no slot either if the array's growth failed before it.
  return slot < counters_.size() ? counters_[slot] : guests_[index];
}

}  // namespace orrery::detail
