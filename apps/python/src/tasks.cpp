#include "tasks.hpp"

#include <orrery/node.hpp>
#include <orrery/timer.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>
#include <charconv>

namespace python {
namespace {

Pending& pending_in(nb::handle object) { return *nb::inst_ptr<Pending>(object); }

/// Null if `scope` can await it.
const char* objection_to(nb::handle awaited, const Scope& scope) {
  if (!nb::isinstance<Pending>(awaited)) {
    return "Orrery's tasks and actors can await only Orrery's tasks: not asyncio's, for which "
           "there are orrery.sleep and orrery.gather, and not what a process awaits";
  }
  const Pending& pending = pending_in(awaited);
  if (pending.is_done()) return nullptr;
  if (pending.scope != &scope) return "a task can be awaited only by the actor that has started it";
  return pending.is_awaited ? "this task is being awaited already" : nullptr;
}

/// Marks a task as awaited, until the end of the scope.
class Awaiting {
 public:
  explicit Awaiting(Pending& pending) : pending_(pending) { pending.is_awaited = true; }
  Awaiting(const Awaiting&) = delete;
  Awaiting& operator=(const Awaiting&) = delete;
  ~Awaiting() { pending_.is_awaited = false; }

 private:
  Pending& pending_;
};

Task<> watch(Object /*keeps it*/, Pending& pending) {
  if (!pending.is_done()) {
    const Awaiting awaiting(pending);
    co_await pending.task;
  }
  if (pending.error) std::rethrow_exception(pending.error);
}

Task<> watch_all(const nb::list& tasks) {
  std::vector<Task<>> watches;
  for (const nb::handle task : tasks) {
    if (const char* const objection = objection_to(task, Scope::current())) {
      throw nb::type_error(objection);
    }
    watches.push_back(watch(Object(nb::borrow(task)), pending_in(task)));
  }
  return orrery::when_all(std::move(watches));
}

}  // namespace

Scope::~Scope() {
  if (tasks_.empty()) return;
  const Callback callback(nullptr);
  for (const nb::object& held : tasks_) {
    Pending& pending = pending_in(held);
    if (!pending.is_done()) {
      pending.error = std::make_exception_ptr(std::runtime_error(
          "this task was cancelled, as the actor or the run that had started it has ended"));
    }
    pending.scope = nullptr;
    pending.task = {};
  }
  tasks_.clear();
}

Scope& Scope::current() {
  if (Scope* const scope = Callback::scope()) return *scope;
  throw OutsideTask();
}

nb::object Scope::add() {
  if (tasks_.size() >= tidy_at_) {
    const auto finished = std::ranges::stable_partition(
        tasks_, [](const nb::object& held) { return !pending_in(held).is_done(); });
    // They end after the list is whole again, since a finaliser may add to it.
    const std::vector<nb::object> last(finished.begin(), finished.end());
    for (const nb::object& held : last) pending_in(held).scope = nullptr;
    tasks_.erase(finished.begin(), finished.end());
    tidy_at_ = static_cast<std::uint32_t>((2 * tasks_.size()) + 8);
  }
  nb::object held = nb::cast(Pending());
  tasks_.push_back(held);
  return held;
}

void Scope::forget_finished() {
  while (!tasks_.empty() && pending_in(tasks_.back()).is_done()) {
    const nb::object last = std::move(tasks_.back());
    tasks_.pop_back();
    pending_in(last).scope = nullptr;
  }
}

std::uint64_t job_token() {
  const std::string& text = orrery::arguments().back();
  std::uint64_t token = 0;
  std::from_chars(text.data(), text.data() + text.size(), token);
  return token;
}

Task<Object> drive(Object coroutine, Scope& scope) {
  const Object own = std::move(coroutine);
  Object latest;
  const auto advance = [&]() -> Pending* {
    scope.forget_finished();
    Resumed resumed = resume(own.get());
    while (!resumed.has_returned) {
      const char* const objection = objection_to(resumed.value, scope);
      if (objection == nullptr) break;
      resumed = resume(own.get(), nb::handle(PyExc_TypeError)(objection));
    }
    latest = Object(resumed.value);
    return resumed.has_returned ? nullptr : &pending_in(resumed.value);
  };
  while (Pending* const pending = in_python(&scope, advance)) {
    if (pending->is_done()) continue;
    const Awaiting awaiting(*pending);
    co_await pending->task;
  }
  co_return std::move(latest);
}

void bind_tasks(nb::module_& core) {
  nb::class_<Pending>(core, "Pending")
      .def("is_done", &Pending::is_done)
      .def("result", [](const Pending& pending) {
        if (!pending.is_done()) throw std::logic_error("this task has not ended: await it");
        if (pending.error) std::rethrow_exception(pending.error);
        return pending.value.get();
      });

  core.def("begin", [](const nb::object& coroutine) {
    return launch([&] { return drive(Object(coroutine), Scope::current()); });
  });
  core.def("join", [](const nb::list& tasks) { return launch([&] { return watch_all(tasks); }); });
  core.def("sleep", [](double seconds) {
    return launch([&] { return orrery::sleep_for(orrery::Duration(seconds)); });
  });
  core.def("quiescence", [] { return launch(orrery::quiescence); });

  const auto in_task = [&](const char* name, auto function) {
    core.def(name, [function] {
      Scope::current();
      return function();
    });
  };
  in_task("this_node", orrery::this_node);
  in_task("node_count", orrery::node_count);
  in_task("now", [] { return orrery::now().count(); });
  core.def("charge", [](double seconds) {
    Scope::current();
    orrery::charge(orrery::Duration(seconds));
  });
}

}  // namespace python
