#include <orrery/graph/detail/itinerary.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "schedule/goal.hpp"

namespace orrery::graph::detail {

Itinerary::Itinerary(Tour tour, int members) : tour_(tour), members_(members) {
  if (tour == Tour::ring) return;
  if (!is_power_of_two(members)) {
    throw std::invalid_argument(fmt::format(
        "the cube needs a power of two of members, not {}; the ring takes any number", members));
  }
  lanes_ = std::max(1, levels(members));
}

// Each lane of the cube follows the Gray code, turned by the lane's number so that no two lanes
// cross the same dimension in one step.
int Itinerary::next(int member, int step, int lane) const {
  if (tour_ == Tour::ring) return wrap(member + 1, members_);
  return member ^ (1 << wrap(std::countr_zero(static_cast<unsigned>(step)) + lane, lanes_));
}

int Itinerary::previous(int member, int step, int lane) const {
  return tour_ == Tour::ring ? wrap(member - 1, members_) : next(member, step, lane);
}

int Itinerary::origin(int member, int step, int lane) const {
  if (tour_ == Tour::ring) return wrap(member - step, members_);
  const int gray = step ^ (step >> 1);
  return member ^ (((gray << lane) | (gray >> (lanes_ - lane))) & (members_ - 1));
}

int Itinerary::host(int member, int step, int lane) const {
  return tour_ == Tour::ring ? wrap(member + step, members_) : origin(member, step, lane);
}

}  // namespace orrery::graph::detail
