#pragma once

// Computation on a node's worker threads. Nothing that runs there may call Orrery.

#include <orrery/detail/request.hpp>

#include <concepts>
#include <cstddef>
#include <functional>

namespace orrery {

/// How many threads `parallel_for` uses: `Options::workers`, or 1 on the switch.
int worker_count();

/// Calls `body(begin, end)` for ranges that cover [0, count), on this thread and the node's
/// workers, and returns when all have. The ranges vary from call to call.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

namespace detail {

Task<> run_offloaded(const std::function<void()>& work);

template <class R, class Work>
Task<R> offload(Work work) {
  std::optional<AnswerFor<R>> result;
  const std::function<void()> call = [&] {
    if constexpr (std::is_void_v<R>) {
      work();
    } else {
      result.emplace(work());
    }
  };
  co_await run_offloaded(call);
  if constexpr (!std::is_void_v<R>) co_return std::move(*result);
}

}  // namespace detail

/// Runs `work` on another thread while the node goes on with other actors, and gives its result.
/// Cancelling the task waits for `work`, which may therefore use the caller's variables.
template <std::invocable Work>
Task<std::invoke_result_t<Work>> offload(Work&& work) {
  static_assert(!detail::destroys_awaited_temporaries_twice || std::is_reference_v<Work> ||
                    std::is_trivially_destructible_v<Work>,
                "orrery: g++ 12 destroys what a lambda captures twice inside co_await. Capture by "
                "reference, or pass a named lambda.");
  return detail::offload<std::invoke_result_t<Work>>(std::forward<Work>(work));
}

}  // namespace orrery
