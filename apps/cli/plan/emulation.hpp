#pragma once

#include <orrery/graph/schedule.hpp>
#include <orrery/graph/tour.hpp>
#include <orrery/options.hpp>

#include <cstddef>
#include <optional>

namespace plan {

/// One of `graph::candidates`, with blocks of a given size.
struct Trial {
  orrery::graph::Collective collective{};
  orrery::graph::Mesh mesh;
  std::size_t candidate = 0;
  std::size_t bytes = 0;
  /// If the candidate is this tour, plays it as a visit, in memory for a few blocks a member.
  std::optional<orrery::graph::Tour> visit;
};

/// Has actors play a trial on the switch, from a common start, and checks what they receive.
/// Returns the virtual seconds until the last has finished.
double emulate(orrery::Options options, const Trial& trial);

}  // namespace plan
