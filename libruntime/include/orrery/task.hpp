#pragma once

#include <orrery/detail/waiter.hpp>

#include <concepts>
#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace orrery {

template <class R = void>
class Task;

namespace detail {

/// Waits until some tasks have all ended, or one of them has thrown.
class Join : public Waiter {
 public:
  void expect() { ++remaining_; }
  void task_ended(bool threw) noexcept {
    if (--remaining_ == 0 || threw) wake();
  }

 private:
  std::size_t remaining_ = 0;
};

struct PromiseBase {
  struct TellJoin : std::suspend_always {
    template <std::derived_from<PromiseBase> Promise>
    void await_suspend(std::coroutine_handle<Promise> coroutine) const noexcept {
      const PromiseBase& promise = coroutine.promise();
      if (promise.join != nullptr) promise.join->task_ended(promise.error != nullptr);
    }
  };

  static void* operator new(std::size_t size);  // NOLINT(misc-new-delete-overloads): it is sized.
  static void operator delete(void* frame, std::size_t size) noexcept;

  std::suspend_never initial_suspend() const noexcept { return {}; }
  TellJoin final_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { error = std::current_exception(); }

  Join* join = nullptr;
  std::exception_ptr error;
};

template <class R>
struct Promise : PromiseBase {
  Task<R> get_return_object();
  template <std::convertible_to<R> Value = R>
  void return_value(Value&& value) {
    result.emplace(std::forward<Value>(value));
  }

  std::optional<R> result;
};

template <>
struct Promise<void> : PromiseBase {
  Task<> get_return_object();
  void return_void() const noexcept {}
};

/// What the runtime, and nobody else, may do to a task.
struct TaskAccess {
  template <class R>
  static PromiseBase* promise(const Task<R>& task) {
    return task.coroutine_ ? &task.coroutine_.promise() : nullptr;
  }

  /// The result of a task that is done. An empty `Task<>` has simply succeeded.
  template <class R>
  static R take(Task<R>& task) {
    const PromiseBase* base = promise(task);
    if (base != nullptr && base->error) std::rethrow_exception(base->error);
    if constexpr (!std::is_void_v<R>) {
      if (base == nullptr) throw std::logic_error("awaited a Task that is empty or moved from");
      return std::move(*task.coroutine_.promise().result);
    }
  }
};

template <class R>
class TaskAwaiter {
 public:
  explicit TaskAwaiter(Task<R>& task) : task_(task) {}
  TaskAwaiter(const TaskAwaiter&) = delete;
  TaskAwaiter& operator=(const TaskAwaiter&) = delete;
  ~TaskAwaiter() {
    if (PromiseBase* promise = TaskAccess::promise(task_)) promise->join = nullptr;
  }

  bool await_ready() const noexcept { return task_.done(); }
  void await_suspend(std::coroutine_handle<> coroutine) {
    join_.expect();
    TaskAccess::promise(task_)->join = &join_;
    join_.await_suspend(coroutine);
  }
  R await_resume() { return TaskAccess::take(task_); }

 private:
  Task<R>& task_;
  Join join_;
};

template <class T>
struct Unwrapped {
  using Type = T;
};
template <class R>
struct Unwrapped<Task<R>> {
  using Type = R;
};

/// `R` for a `Task<R>`, and any other type itself.
template <class T>
using Awaited = typename Unwrapped<T>::Type;

template <class T>
concept IsTask = !std::same_as<T, Awaited<T>>;

}  // namespace detail

/// A coroutine that gives an `R`.
///
/// It starts at once and runs, as the actor that called it, up to its first wait. `co_await` gives
/// its result or throws its exception; one coroutine may await it, once. Destroying a task that has
/// not ended cancels it: its locals are destroyed and it never resumes.
template <class R>
class [[nodiscard]] Task {
 public:
  using promise_type = detail::Promise<R>;

  Task() = default;
  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  Task& operator=(Task&& other) noexcept {
    Task old(std::move(other));
    std::swap(coroutine_, old.coroutine_);
    return *this;
  }
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  bool done() const { return !coroutine_ || coroutine_.done(); }

  detail::TaskAwaiter<R> operator co_await() { return detail::TaskAwaiter<R>(*this); }

 private:
  friend promise_type;
  friend detail::TaskAccess;

  explicit Task(promise_type& promise)
      : coroutine_(std::coroutine_handle<promise_type>::from_promise(promise)) {}

  std::coroutine_handle<promise_type> coroutine_;
};

template <class R>
Task<R> detail::Promise<R>::get_return_object() {
  return Task<R>(*this);
}

inline Task<> detail::Promise<void>::get_return_object() { return Task<>(*this); }

}  // namespace orrery
