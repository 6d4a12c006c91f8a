#pragma once

#include <orrery/net/endpoint.hpp>

#include <algorithm>

namespace orrery::net::mpi {

/// How long to sleep before asking MPI again, having been `idle` so far. MPI cannot wake a process,
/// so a message that ends a silence is late by up to a quarter of that silence, or 4 ms.
inline Time nap_after(Time idle) {
  using namespace std::chrono_literals;
  return std::clamp<Time>(idle / 4, 10us, 4ms);
}

}  // namespace orrery::net::mpi
