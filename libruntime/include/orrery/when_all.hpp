#pragma once

#include <orrery/task.hpp>

#include <tuple>
#include <variant>
#include <vector>

namespace orrery {

namespace detail {

/// A task without its type.
struct Joined {
  PromiseBase* promise;  ///< Null for an empty task.
  bool running;
};

/// Ends when every task has, or throws as soon as one does.
Task<> join_all(std::vector<Joined> tasks);

template <class R>
Joined joined(const Task<R>& task) {
  return {TaskAccess::promise(task), !task.done()};
}

template <class R>
using NonVoid = std::conditional_t<std::is_void_v<R>, std::monostate, R>;

template <class R>
NonVoid<R> take_non_void(Task<R>& task) {
  if constexpr (std::is_void_v<R>) {
    return {};
  } else {
    return TaskAccess::take(task);
  }
}

}  // namespace detail

/// Gives the results of all `tasks`, in their order. The first exception is thrown at once, without
/// waiting for the others, which are cancelled.
template <class R>
auto when_all(std::vector<Task<R>> tasks)
    -> Task<std::conditional_t<std::is_void_v<R>, void, std::vector<detail::NonVoid<R>>>> {
  std::vector<Task<R>> owned = std::move(tasks);
  std::vector<detail::Joined> joined;
  joined.reserve(owned.size());
  for (const Task<R>& task : owned) joined.push_back(detail::joined(task));
  co_await detail::join_all(std::move(joined));
  if constexpr (!std::is_void_v<R>) {
    std::vector<R> results;
    results.reserve(owned.size());
    for (Task<R>& task : owned) results.push_back(detail::TaskAccess::take(task));
    co_return results;
  }
}

/// The same for tasks of different types. A `Task<>` gives a `std::monostate`.
template <class... R>
Task<std::tuple<detail::NonVoid<R>...>> when_all(Task<R>... tasks) {
  std::vector<detail::Joined> joined{detail::joined(tasks)...};
  co_await detail::join_all(std::move(joined));
  co_return std::tuple<detail::NonVoid<R>...>{detail::take_non_void(tasks)...};
}

}  // namespace orrery
