// Newborns get the next indices in the order of their first events, so whoever numbers them has to
// know of all. A few nodes each do it for themselves. Among many the first does it, and the others
// hear only of their own newborns and of the arrays' sizes.

#include <orrery/node.hpp>

#include "scheduler.hpp"

namespace orrery::detail {

void Scheduler::announce_birth(const Pending& event, Bytes box) {
  if (only_node_of(population_.arrays())) return register_birth(event, box);
  expect_birth(event.time);
  const int registrars = is_among_many_ ? 1 : node_count();
  for (int node = 0; node < registrars; ++node) {
    if (node == node_) {
      register_birth(event, box);
    } else {
      departures_.add(node, event, box);
    }
  }
}

void Scheduler::announce_births_after_window() {
  for (const Pending& event : births_after_window_.events) {
    announce_birth(event, births_after_window_.box_of(event));
  }
  births_after_window_.clear();
}

void Scheduler::register_birth(const Pending& event, Bytes box) {
  births_.push(kept(event, box));
  expect_birth(event.time);
}

Bulletin Scheduler::number_births(double start) {
  const double end = end_of_lookahead(start);
  const ElementIds ids = population_.ids();
  Bulletin born{.sizes = sizes_};
  for (; !births_.empty() && births_.top().time < end; births_.pop()) {
    Pending event = births_.top();
    const Index index = born.sizes[ids.array_of(event.target)]++;
    // An array that is full is refused when it grows.
    if (index < ids.newborn()) {
      event.target = ids.beside(event.target, static_cast<std::uint32_t>(index));
      if (population_.is_here(event.target)) {
        if (is_among_many_) own_newborns_.push_back(event.target);
        keep(event, box_of(event));
      } else if (is_among_many_) {
        departures_.add(population_.node_of(event.target), event, box_of(event));
      }
    }
    discard(event);
  }
  if (!births_.empty()) born.next_birth = births_.top().time;
  return born;
}

void Scheduler::note_if_newborn(std::uint32_t target) {
  const ElementIds ids = population_.ids();
  if (ids.is_element(target) && ids.index_of(target) >= sizes_[ids.array_of(target)]) {
    own_newborns_.push_back(target);
  }
}

void Scheduler::admit_births(double start) {
  const Bulletin born = numbered_.is_empty() ? number_births(start) : std::exchange(numbered_, {});
  next_birth_ = born.next_birth;
  const ElementIds ids = population_.ids();
  std::ranges::sort(own_newborns_);
  for (std::size_t array = 0; array < sizes_.size(); ++array) {
    ArrayShard& shard = population_.in_array(array).shard();
    if (is_among_many_) {
      std::vector<std::uint32_t> own;
      for (const std::uint32_t id : own_newborns_) {
        if (ids.array_of(id) == array) own.push_back(ids.index_of(id));
      }
      shard.learn_homes(sizes_[array], born.sizes[array], own);
    }
    report_.births += born.sizes[array] - std::exchange(sizes_[array], born.sizes[array]);
    shard.grow_one_by_one(sizes_[array]);
  }
  own_newborns_.clear();
  population_.refresh();
}

}  // namespace orrery::detail
