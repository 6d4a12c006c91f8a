#pragma once

// The promise of a process's coroutine, and what happens at its `co_await`s.

#include <orrery/detail/process/wait.hpp>

#include <concepts>
#include <coroutine>
#include <source_location>
#include <type_traits>
#include <utility>

namespace orrery::detail {

/// One coroutine of a process: its first, or one that it has called.
struct ProcessFrame {
  static void* operator new(std::size_t size);  // NOLINT(misc-new-delete-overloads): it is sized.
  static void operator delete(void* frame, std::size_t size) noexcept;

  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept { return {}; }
  void unhandled_exception() const noexcept;

  template <class A>
  auto await_transform(A&& awaited) {
    constexpr bool is_in_simulated_time = requires { awaited.awaiter_in(*this); };
    static_assert(is_in_simulated_time,
                  "orrery: a process waits only in simulated time: for hold, a resource, a store, "
                  "a level, a condition's wait() or another process. A Task waits in real time.");
    if constexpr (is_in_simulated_time) {
      return awaited.awaiter_in(*this);
    } else {
      return std::suspend_never();
    }
  }

  // An `end` throws what has come in place of a result.
  void begin_hold(double delay) const;
  void end_hold() const;
  void begin_wait(Wait* wait) const;
  void begin_call(ProcessFrame* callee);
  void end_call() const;

  /// Every promise starts with this base, and lies at the same place in its frame.
  std::coroutine_handle<> coroutine() {
    return std::coroutine_handle<ProcessFrame>::from_promise(*this);
  }

  ProcessState* process = nullptr;  ///< Null until it is started or called.
  ProcessFrame* caller = nullptr;
  std::source_location where;  ///< Where it has last been suspended.
};

/// Fails the run if `argument` lies on the stack of a function that will have returned before the
/// process that is being made can begin.
void check_outlasts_call(const volatile void* argument, const std::source_location& process);

/// A reference to an object, other than the closure of a lambda that captures nothing. The object
/// has to be complete to be asked that.
template <class Parameter>
concept MayDangle =
    std::is_reference_v<Parameter> && std::is_object_v<std::remove_reference_t<Parameter>> &&
    !requires {
      requires sizeof(Parameter) == 1 && std::is_empty_v<std::remove_cvref_t<Parameter>>;
    };

/// Destroys a coroutine, and fails the run if it was never started.
struct DropFrame {
  void operator()(ProcessFrame* frame) const noexcept;
};
using OwnedFrame = std::unique_ptr<ProcessFrame, DropFrame>;

template <class R>
struct ResultFrame : ProcessFrame {
  template <std::convertible_to<R> Value = R>
  void return_value(Value&& value) {
    (box ? *box : result).emplace(std::forward<Value>(value));
  }

  std::optional<R> result;
  std::shared_ptr<std::optional<R>> box;  ///< For one that is started, whose result outlives it.
};

template <>
struct ResultFrame<void> : ProcessFrame {
  void return_void() const noexcept {}
};

// A frame keeps room for each of its awaiters, and with g++ for every other temporary of a
// `co_await`. So these are one pointer each, and what is commonly awaited has no default argument.

struct Suspension : std::suspend_always {
  template <std::derived_from<ProcessFrame> Promise>
  void await_suspend(std::coroutine_handle<Promise> coroutine,
                     std::source_location here = std::source_location::current()) const {
    coroutine.promise().where = here;
  }
};

struct HoldAwaiter : Suspension {
  void await_resume() const { frame->end_hold(); }

  const ProcessFrame* frame;
};

template <class R>
struct WaitAwaiter : Suspension {
  bool await_ready() const { return wait->stage == Wait::Stage::done; }
  R await_resume() const { return result_of<R>(*wait); }

  Wait* wait;
};

/// The same for a wait that nothing else owns.
template <class R>
class OwningAwaiter : public Suspension {
 public:
  OwningAwaiter(OwnedWait wait, const ProcessFrame& frame) : wait_(std::move(wait)) {
    frame.begin_wait(wait_.get());
  }

  bool await_ready() const { return wait_->stage == Wait::Stage::done; }
  R await_resume() const { return result_of<R>(*wait_); }

 private:
  OwnedWait wait_;
};

template <class R>
struct CallAwaiter : Suspension {
  R await_resume() const {
    callee->end_call();
    if constexpr (!std::is_void_v<R>) return std::move(*callee->result);
  }

  ResultFrame<R>* callee;
};

template <class>
inline constexpr bool never_true = false;

/// Base of what a process can await. It turns the usual mistakes into advice.
struct AwaitedByProcess {
  template <std::same_as<bool> Bool>
  explicit operator Bool() const {
    static_assert(never_true<Bool>,
                  "orrery: this is a wait, not its result. Put co_await before it.");
    return false;
  }

  template <class Later = void>
  bool await_ready() const {
    static_assert(never_true<Later>,
                  "orrery: only a process can wait in simulated time. Have this coroutine return "
                  "orrery::Process, not a Task.");
    return true;
  }
  void await_suspend(std::coroutine_handle<> /*coroutine*/) const {}
  void await_resume() const {}
};

}  // namespace orrery::detail
