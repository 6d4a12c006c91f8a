#include "timeline/residents.hpp"

#include <orrery/node.hpp>

namespace orrery::detail {

Residents::Residents(const ArrayHandle& array)
    : array_(array), node_(this_node()), whereabouts_(array.size) {
  refresh();
  if (!share_->take_timeline()) throw std::logic_error("this array has a timeline already");
}

void Residents::refresh() {
  share_ = &share_of(array_.id);
  array_.size = share_->size();
  const std::size_t slots = share_->slots();
  if (slots == ledgers_.size()) return;
  ledgers_.resize(slots);
  block_begin_ = share_->address_at(0).index;
  if (share_->address_at(slots - 1).index - block_begin_ == slots - 1) {
    block_size_ = static_cast<std::uint32_t>(slots);
  }
}

Ledger& Residents::look_for(std::uint32_t index) {
  if (share_->migrates() && home_of(index) != node_) return guests_[index];
  if (index >= array_.size) {
    // Its sender has heard that the array has grown, and this node has not.
    share_->grow_to(Index{index} + 1);
    refresh();
  }
  return ledgers_[share_->slot_of(index)];
}

std::vector<std::uint32_t> Residents::indices() const {
  std::vector<std::uint32_t> living;
  for (std::size_t slot = 0; slot < share_->slots(); ++slot) {
    if (share_->at(slot) != nullptr) living.push_back(share_->address_at(slot).index);
  }
  for (const auto& guest : guests_) {
    if (share_->element(guest.first) != nullptr) living.push_back(guest.first);
  }
  return living;
}

void Residents::record_move(std::uint32_t index, int node) {
  whereabouts_.set(index, node == home_of(index) ? Whereabouts::at_home : node);
}

}  // namespace orrery::detail
