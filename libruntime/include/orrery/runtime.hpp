#pragma once

#include <orrery/error.hpp>
#include <orrery/net/switch_report.hpp>
#include <orrery/options.hpp>
#include <orrery/task.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace orrery {

namespace detail {
class Ranks;
}

/// A function that starts a root task.
template <class F>
concept RootTask = std::invocable<F&> && detail::IsTask<std::invoke_result_t<F&>>;

/// A set of running nodes, of which the calling thread is node 0.
///
/// Actors live on from one `run` to the next, and end with the runtime. On `shm` the constructor
/// forks, so other nodes see the program's variables as they were at that moment. On `mpi` it
/// returns on the first rank alone: the others serve that rank's runtimes, and exit when it does.
class Runtime {
 public:
  /// Throws `UsageError` for impossible options, `std::runtime_error` if the host refuses them.
  explicit Runtime(Options options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// Runs `root()` on node 0, waits until nothing is in flight, and returns its value. Throws
  /// `JobFailed`, or the root task's own exception; either ends the nodes for good.
  template <RootTask F>
  detail::Awaited<std::invoke_result_t<F&>> run(F&& root) {
    using R = detail::Awaited<std::invoke_result_t<F&>>;
    if constexpr (std::is_void_v<R>) {
      run_root([&] { return root(); });
    } else {
      std::optional<R> result;
      run_root([&] { return keep(root(), result); });
      return std::move(*result);
    }
  }

  int node_count() const;

  /// How many messages have gone to actors that had ended.
  std::uint64_t dead_letters() const;

  /// What the user should be told of the runs so far, such as which letters were dead.
  std::vector<std::string> warnings() const;

  /// What the switch has carried so far. Empty on other transports.
  std::optional<net::SwitchReport> switch_report() const;

 private:
  class Job;
  friend class detail::Ranks;

  /// Node 0 of the communicator that has this Fortran handle.
  Runtime(Options options, int communicator);

  template <class R>
  static Task<> keep(Task<R> task, std::optional<R>& result) {
    result.emplace(co_await task);
  }

  void run_root(const std::function<Task<>()>& root);

  std::unique_ptr<Job> job_;
};

namespace detail {
int run_main(int argc, const char* const* argv, const std::function<int(Runtime&)>& program);
}

/// A whole `main`: takes the runtime's flags, runs `root`, and prints any error or warning. Returns
/// the root task's `int`, or 0 if it has none; 1 if the run failed; 2 for a `UsageError`.
template <RootTask F>
int run(int argc, const char* const* argv, F&& root) {
  return detail::run_main(argc, argv, [&](Runtime& runtime) {
    if constexpr (std::same_as<std::invoke_result_t<F&>, Task<>>) {
      runtime.run(root);
      return 0;
    } else {
      return runtime.run(root);
    }
  });
}

}  // namespace orrery
