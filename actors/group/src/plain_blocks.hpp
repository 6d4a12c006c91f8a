#pragma once

#include "membership.hpp"

namespace orrery::detail {

/// Executes a collective as one phase of another call.
Task<> execute_phase(Membership& membership, std::uint64_t operation, Verb verb,
                     const Intent& intent, const PlainBlocks& blocks);

Task<> execute_barrier(Membership& membership, std::uint64_t operation);

/// A barrier in the second phase of `operation`, if the members are due one.
inline Task<> pause_if_due(Membership& membership, std::uint64_t operation,
                           graph::Collective collective, std::size_t block_bytes) {
  if (!membership.is_due_to_pause(collective, block_bytes)) return {};
  return execute_barrier(membership, operation + 1);
}

}  // namespace orrery::detail
