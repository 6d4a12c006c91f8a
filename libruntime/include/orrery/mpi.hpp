#pragma once

// Orrery as one phase of a program that uses MPI itself.

#include <orrery/detail/ranks.hpp>
#include <orrery/runtime.hpp>

#include <mpi.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace orrery::mpi {

/// Makes each rank of `communicator` the node of the same number, runs `root()` on rank 0, and
/// returns on every rank once nothing is in flight. Actors end then, and MPI is left as it was.
///
/// Every rank calls it, and rank 0's `options` count. Unless the root task has no value, it returns
/// an `optional`, which holds that value on rank 0. After a failure it throws on every rank:
/// `JobFailed`, or on rank 0 what `Runtime` would.
template <RootTask F>
auto run(MPI_Comm communicator, F&& root, const Options& options = {}) {
  using R = detail::Awaited<std::invoke_result_t<F&>>;
  const int handle = MPI_Comm_c2f(communicator);
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  if constexpr (std::is_void_v<R>) {
    detail::Ranks::run(handle, rank, options, [&](Runtime& runtime) { runtime.run(root); });
  } else {
    std::optional<R> result;
    detail::Ranks::run(handle, rank, options,
                       [&](Runtime& runtime) { result.emplace(runtime.run(root)); });
    return result;
  }
}

/// The same, and each rank lends its `data` to the actors of its node.
template <class Local, RootTask F>
auto run(MPI_Comm communicator, Local& data, F&& root, const Options& options = {}) {
  struct Loan {
    Local* earlier;
    ~Loan() { detail::local_data<Local> = earlier; }
  };
  const Loan loan{std::exchange(detail::local_data<Local>, std::addressof(data))};
  return mpi::run(communicator, std::forward<F>(root), options);
}

/// The `data` that this node's rank gave to `run`. Throws `std::logic_error` for any other type.
template <class Local>
Local& local() {
  if (detail::local_data<Local> == nullptr) {
    throw std::logic_error("orrery::mpi::local: orrery::mpi::run was given no data of this type");
  }
  return *detail::local_data<Local>;
}

}  // namespace orrery::mpi
