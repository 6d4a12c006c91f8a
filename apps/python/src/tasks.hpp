#pragma once

// Python's coroutines as tasks, and tasks as things that those can await.

#include <orrery/task.hpp>

#include <cstdint>
#include <vector>

#include "interpreter.hpp"

namespace python {

using orrery::Task;

/// What needs a node has been called from elsewhere. The package then runs it in a task of its own.
class OutsideTask : public std::logic_error {
 public:
  OutsideTask() : logic_error("this can be called only in a task or an actor's method") {}
};

/// A task as Python holds it, which may be for longer than its node lives.
struct Pending {
  bool is_done() const { return scope == nullptr || task.done(); }

  Task<> task;
  Scope* scope = nullptr;  ///< Null once that has let go of it.
  bool is_awaited = false;
  Object value;
  std::exception_ptr error;
};

/// The tasks that an actor or a root task has started. Those that outlast it are cancelled, on
/// their node. Python's collector would do that at any time, and on any thread.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Throws `OutsideTask`.
  static Scope& current();

  // These two need the lock.
  /// Gives a new `Pending`.
  nb::object add();
  void forget_finished();

  /// Otherwise Ctrl-C ends the job.
  bool survives_interruption = false;

 private:
  std::uint32_t tidy_at_ = 0;
  std::vector<nb::object> tasks_;
};

/// Tells this job's actors from those of the process's other runtimes.
std::uint64_t job_token();

/// Runs a coroutine to its end.
Task<Object> drive(Object coroutine, Scope& scope);

template <class R, class Convert>
Task<> settle(Task<R> given, Convert convert, Pending& pending) {
  Task<R> task = std::move(given);  // It then ends on its node, and not with this frame.
  try {
    if constexpr (std::is_void_v<R>) {
      co_await task;
    } else {
      R value = co_await task;
      in_python(nullptr, [&] { pending.value = Object(convert(std::move(value))); });
    }
  } catch (...) {
    pending.error = std::current_exception();
  }
}

struct ToPython {
  nb::object operator()(auto value) const { return nb::cast(std::move(value)); }
  nb::object operator()(const Object& value) const { return value.get(); }
};

/// Gives Python a `Pending` for the task that `start` gives.
template <std::invocable Start, class Convert = ToPython>
nb::object launch(Start start, Convert convert = {}) {
  Scope& scope = Scope::current();
  auto task = start();
  nb::object held = scope.add();
  Pending& pending = *nb::inst_ptr<Pending>(held);
  pending.task = settle(std::move(task), std::move(convert), pending);
  pending.scope = &scope;
  return held;
}

}  // namespace python
