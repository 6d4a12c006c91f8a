#pragma once

#include <cstddef>

#include "workloads.hpp"

/// The workloads on Orrery.
namespace ours {

using workload::Result;

/// Between the first node and the last, which are processes. The check is the number of messages.
Result ping_pong(int nodes, int messages);
Result random_updates();

/// Between two processes, where the receiver reads every byte: as an actor's `std::vector`, as its
/// `Buffer`, and on the transport alone.
Result vector_ping_pong(std::size_t bytes, int messages);
Result buffer_ping_pong(std::size_t bytes, int messages);
Result raw_ping_pong(std::size_t bytes, int messages);

Result thread_ring();
Result counting();
Result fork_join();
Result big();
Result chameneos();
Result dining_philosophers();

}  // namespace ours
