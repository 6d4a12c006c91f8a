#pragma once

#include "crossing.hpp"

namespace orrery::detail::particles {

/// Gives each agent that claims a cell an empty one of its own, anywhere on the grid.
///
/// The empty cells and the claims are both numbered through all tiles, and a permutation that every
/// tile can compute from `key` pairs them. So no two claims meet, and none has to be tried again.
Task<> settle_claims(const Plan& plan, const Subdomain& here, Populations kinds, std::uint64_t key);

}  // namespace orrery::detail::particles
