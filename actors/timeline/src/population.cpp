#include "population.hpp"

#include <orrery/node.hpp>

#include <fmt/format.h>

#include <cmath>

namespace orrery::detail {

Residents::Residents(const DrivenArray& array)
    : array_(array.handle), kind_(array.kind), node_(this_node()) {
  refresh();
}

void Residents::refresh() {
  shard_ = &shard_of(array_.id);
  array_.size = shard_->size();
  if (shard_->slots() != slots_) add_slots();
}

void Residents::add_slots() {
  const bool counts_all = counters_.size() == slots_ && 2 * forgotten_ <= slots_;
  slots_ = shard_->slots();
  is_one_block_ = false;
  if (!counts_all) return;
  counters_.resize(slots_);
  block_begin_ = shard_->address_at(0).index;
  is_one_block_ = shard_->address_at(slots_ - 1).index - block_begin_ == slots_ - 1;
  if (is_one_block_) block_size_ = static_cast<std::uint32_t>(slots_);
}

Residents::Resident Residents::look_for(std::uint32_t index) {
  const auto found = others_.find(index);
  if (found == others_.end()) return look_in_shard(index);
  return {found->second.object, &found->second.counters};
}

[[gnu::noinline]] Residents::Resident Residents::look_in_shard(std::uint32_t index) {
  void* const object = shard_->element(index);
  if (object == nullptr) return {nullptr, &of_the_ended_};
  if (shard_->slots() != slots_) add_slots();  // The shard may have had to catch up.
  const bool is_guest = shard_->migrates() && home_of(index) != node_;
  const std::size_t slot = is_guest ? SIZE_MAX : shard_->slot_of(index);
  if (slot < counters_.size()) return {object, &counters_[slot]};
  return {object, &(others_[index] = {object}).counters};
}

void Residents::use_table(bool is_wanted) {
  table_ = std::vector<Resident>();
  if (!is_wanted) return;
  const std::vector<std::uint32_t> living = shard_->residents();
  for (const std::uint32_t index : living) find(index);  // Counters move as others are added.
  std::vector<Resident> table(array_.size, {nullptr, &of_the_ended_});
  for (const std::uint32_t index : living) table[index] = find(index);
  table_ = std::move(table);
}

std::optional<int> only_node_of(std::span<const DrivenArray> arrays) {
  const int node = arrays.front().handle.placement.first_node;
  const auto stays_there = [&](const DrivenArray& array) {
    const Placement& placement = array.handle.placement;
    return placement.nodes == 1 && placement.first_node == node &&
           !shard_of(array.handle.id).migrates();
  };
  return std::ranges::all_of(arrays, stays_there) ? std::optional(node) : std::nullopt;
}

std::size_t number_of(HostId array, std::span<const DrivenArray> arrays) {
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    if (arrays[number].handle.id == array) return number;
  }
  throw std::invalid_argument(array == 0 ? "an event cannot be scheduled for an empty Ref"
                                         : "an event's target is in none of the timeline's arrays");
}

void check_cancelled(const EventId& event, std::span<const DrivenArray> arrays) {
  const ElementIds ids(arrays.size());
  const std::size_t array = ids.array_of(event.target);
  if (array < arrays.size() && ids.index_of(event.target) < arrays[array].handle.current_size() &&
      !std::isnan(event.time)) {
    return;
  }
  throw std::invalid_argument("the event to be cancelled is not of this timeline");
}

Population::Population(std::span<const DrivenArray> arrays)
    : ids_(arrays.size()),
      first_(arrays.front()),
      others_(arrays.begin() + 1, arrays.end()),
      arrays_(arrays.begin(), arrays.end()) {
  refresh();
}

void Population::refresh() {
  are_all_here_ = true;
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    Residents& residents = in_array(array);
    residents.refresh();
    largest_size_ = std::max(largest_size_, residents.array_size());
    are_all_here_ = are_all_here_ && residents.are_all_here();
  }
  are_all_here_ = are_all_here_ || gathered_ == Gathered::all || gathered_ == Gathered::events;
  if (largest_size_ <= ids_.newborn()) return;
  throw std::length_error(
      fmt::format("an array of this timeline holds at most {} elements", ids_.newborn()));
}

bool Population::are_all_at_home() {
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    if (!in_array(array).shard().locations().are_all_at_home()) return false;
  }
  return true;
}

void Population::declare(Gathered gathered) {
  gathered_ = gathered;
  refresh();
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    in_array(array).use_table(gathered == Gathered::living || gathered == Gathered::all);
  }
}

std::size_t Population::array_of_kind(ElementKind kind) const {
  const auto found = std::ranges::find(arrays_, kind, &DrivenArray::kind);
  if (found != arrays_.end()) return found - arrays_.begin();
  throw std::invalid_argument(
      fmt::format("the timeline has no array of {}", name_of(*handler_table()[kind].actor)));
}

}  // namespace orrery::detail
