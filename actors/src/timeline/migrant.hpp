#pragma once

#include <orrery/timeline.hpp>

#include <vector>

#include "timeline/scheduler.hpp"

namespace orrery::detail {

/// All that there is to one element of a timeline, in a form that any node can take.
struct Migrant {
  std::uint32_t index = 0;
  Ledger ledger;
  Blob state;
  Consignment events;
  Blob keyed_values;
};

/// Turns elements of this node into migrants, and destroys them. They are sorted, alive and not
/// busy.
std::vector<Migrant> pack(Scheduler& scheduler, std::span<const std::uint32_t> indices,
                          const ElementCodec& codec);

/// Makes the element of a migrant live on this node.
void unpack(Scheduler& scheduler, const Migrant& migrant, const ElementCodec& codec);

}  // namespace orrery::detail
