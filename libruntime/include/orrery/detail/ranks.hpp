#pragma once

#include <orrery/runtime.hpp>

#include <functional>

namespace orrery::detail {

/// What <orrery/mpi.hpp> stands on, free of MPI's types.
class Ranks {
 public:
  /// Calls `program` on the first rank of the communicator that has this Fortran handle. The others
  /// serve its runtime.
  static void run(int communicator, int rank, const Options& options,
                  const std::function<void(Runtime&)>& program);
};

/// A node is a process here, so what belongs to the process belongs to one node.
template <class Local>
inline Local* local_data = nullptr;

}  // namespace orrery::detail
