#include "agenda.hpp"

#include <bit>

namespace orrery::detail {

namespace {

constexpr std::size_t most_events_unsplit = std::size_t{1} << 13U;
constexpr std::size_t most_parts = 1024;
constexpr std::size_t least_elements_a_part = 1024;
constexpr std::size_t longest_insertion = 16;

}  // namespace

void Agenda::open(Calendar& calendar, double end, std::size_t elements) {
  elements_ = elements;
  const std::uint32_t few_lanes_mask = elements > 1 ? 63 : 0;
  std::uint64_t taken = 0;
  std::uint64_t shared = 0;
  calendar.take_before(end, [&](const Pending& event) {
    const std::uint64_t lane = std::uint64_t{1} << (event.target & few_lanes_mask);
    shared |= taken & lane;
    taken |= lane;
    unsorted_.push_back(event);
    if (unsorted_.size() == most_events_unsplit) [[unlikely]] {
      split_into_parts();
    }
  });
  if (!parts_.empty()) return split_into_parts();
  if (unsorted_.size() > longest_insertion) return sort();

  // A few events often have a lane each, and then any order is right.
  lane_mask_ = few_lanes_mask;
  position_ = 0;
  count_ = unsorted_.size();
  sorted_.swap(unsorted_);
  unsorted_.clear();
  if (shared != 0) sort_few(shared);
}

void Agenda::add(const Pending& event) {
  added_.push_back(event);
  std::ranges::push_heap(added_, Later{});
}

void Agenda::split_into_parts() {
  const int shift = std::countr_zero(
      std::bit_ceil(std::max(least_elements_a_part, (elements_ / most_parts) + 1)));
  // This node may not have heard of the newest elements.
  const std::size_t last = elements_ >> shift;
  parts_.resize(last + 1);
  for (const Pending& event : unsorted_) {
    pool_.add(parts_[last - std::min<std::size_t>(event.target >> shift, last)], event);
  }
  unsorted_.clear();
}

bool Agenda::sort_next_part() {
  for (; unsorted_.empty() && !parts_.empty(); parts_.pop_back()) {
    pool_.drain(parts_.back(), [this](const Pending& event) { unsorted_.push_back(event); });
  }
  if (unsorted_.empty()) return false;
  sort();
  return true;
}

void Agenda::sort_few(std::uint64_t shared_lanes) {
  // Which events share a lane cannot be predicted, so they come to the front without a branch.
  std::size_t sharing = 0;
  for (Pending& event : sorted_) {
    const std::size_t shares = shared_lanes >> lane_of(event) & 1U;
    std::swap(event, sorted_[sharing]);
    sharing += shares;
  }
  const auto is_after = [this](const Pending& one, const Pending& other) {
    return lane_of(one) != lane_of(other) ? lane_of(one) > lane_of(other) : Later{}(one, other);
  };
  for (std::size_t i = 1; i < sharing; ++i) {
    for (std::size_t j = i; j > 0 && is_after(sorted_[j - 1], sorted_[j]); --j) {
      std::swap(sorted_[j - 1], sorted_[j]);
    }
  }
}

void Agenda::sort() {
  position_ = 0;
  count_ = unsorted_.size();
  if (sorted_.size() < count_) sorted_.resize(count_);
  const std::size_t lanes = std::bit_ceil(std::min(2 * count_, elements_));
  lane_mask_ = static_cast<std::uint32_t>(lanes - 1);

  lane_ends_.assign(lanes, 0);
  for (const Pending& event : unsorted_) ++lane_ends_[lane_of(event)];
  std::size_t total = 0;
  std::size_t longest = 0;
  for (std::size_t& end : lane_ends_) {
    longest = std::max(longest, end);
    total += std::exchange(end, total);
  }
  for (const Pending& event : unsorted_) sorted_[lane_ends_[lane_of(event)]++] = event;
  unsorted_.clear();

  if (longest > longest_insertion) {
    std::size_t begin = 0;
    for (const std::size_t end : lane_ends_) {
      const std::span lane(sorted_.data() + begin, end - begin);
      begin = end;
      if (lane.size() > longest_insertion) std::ranges::sort(lane, Earlier{});
    }
  }

  // One pass of insertion over all lanes. Whether two neighbours share a lane cannot be predicted,
  // so that is no branch of its own.
  const auto out_of_order = [this](const Pending& one, const Pending& next) {
    const int both = int{lane_of(one) == lane_of(next)} + int{one.time >= next.time};
    return both == 2 && Later{}(one, next);
  };
  for (std::size_t i = 1; i < count_; ++i) {
    if (!out_of_order(sorted_[i - 1], sorted_[i])) continue;
    const Pending event = sorted_[i];
    std::size_t place = i;
    do {
      sorted_[place] = sorted_[place - 1];
      --place;
    } while (place > 0 && out_of_order(sorted_[place - 1], event));
    sorted_[place] = event;
  }
}

}  // namespace orrery::detail
