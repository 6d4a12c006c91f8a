#pragma once

// Monitors and links.

#include <orrery/detail/request.hpp>

#include <optional>
#include <string>
#include <vector>

namespace orrery::detail {

/// Whether this message sets up a monitor.
bool is_watch(const Envelope& envelope);

/// Whether this is a stop, or news of a normal end, which a dead actor has no need of.
bool is_harmless_if_lost(const Envelope& envelope);

/// Tells the links of an actor that has ended. A failure spreads along them, and each answers
/// whether a monitor has heard of it. That answer goes to `killer`; where the failure began there
/// is none, and a failure that nobody heard fails the job.
void announce_end(const Address& actor, const std::vector<Address>& links,
                  const std::optional<std::string>& failure, bool watched, Request killer);

}  // namespace orrery::detail
