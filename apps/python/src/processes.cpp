// Python's coroutines as processes.

#include <nanobind/stl/string.h>

#include <fmt/format.h>

#include "waits.hpp"

namespace python {
namespace {

using namespace nb::literals;

Wait& wait_in(nb::handle object) { return *nb::inst_ptr<Wait>(object); }

Awaitable awaitable_of(nb::handle part, Model& model) {
  if (nb::isinstance<Process>(part)) {
    return {nb::inst_ptr<Process>(part)->get_in(model), ToOutcome()};
  }
  if (!nb::isinstance<Wait>(part)) return {process_of(model, part), ToOutcome()};
  const Wait& wait = wait_in(part);
  if (wait.make == nullptr) return {orrery::hold(wait.number), ToOutcome()};
  return wait.make(wait, model);
}

std::vector<Awaitable> parts_of(const Wait& wait, Model& model) {
  std::vector<Awaitable> parts;
  parts.reserve(nb::len(wait.subject));
  for (const nb::handle part : wait.subject) parts.push_back(awaitable_of(part, model));
  return parts;
}

Wait combination(const char* name, Wait::Make make, const nb::args& parts) {
  for (const nb::handle part : parts) {
    if (nb::isinstance<Wait>(part)) wait_in(part).stage = Wait::Stage::used;
  }
  for (const nb::handle part : parts) {
    if (!nb::isinstance<Wait>(part) && !nb::isinstance<Process>(part) &&
        !PyCoro_CheckExact(part.ptr())) {
      throw nb::type_error(
          fmt::format("{} takes waits and processes, not {}", name, nb::repr(part).c_str())
              .c_str());
    }
  }
  return {name, make, parts};
}

/// A process's Python.
class Script {
 public:
  Script(Model& model, nb::handle coroutine) : model_(model), coroutine_(nb::borrow(coroutine)) {}
  Script(Script&&) noexcept = default;
  Script& operator=(Script&&) = delete;
  ~Script() {
    if (coroutine_.is_valid()) close();
  }

  /// Runs it to its next wait. False if it has returned.
  bool advance() {
    return in_python(nullptr, [this] {
      const Model::Running running(model_);
      awaited.reset();
      if (!model_.dropped.empty()) std::exchange(model_.dropped, {}).clear();
      for (;;) {
        const nb::object thrown = error ? exception_of(std::exchange(error, {})) : nb::object();
        if (wait_.is_valid()) wait_in(wait_).result = value_of(std::exchange(outcome, {}));
        Resumed resumed = resume(coroutine_, thrown);
        refuse_forgotten_wait();
        if (resumed.has_returned) return finish(std::move(resumed.value));
        if (prepare(std::move(resumed.value))) return true;
      }
    });
  }

  // What it waits for: this, or else time to pass.
  std::optional<Awaitable> awaited;
  double delay = 0;

  // What has come of that.
  Outcome outcome;
  std::exception_ptr error;

  Object result;

 private:
  /// False if it has to be told of a mistake.
  bool prepare(nb::object yielded) try {
    wait_.reset();
    if (!nb::isinstance<Wait>(yielded)) {
      raise(
          nb::handle(PyExc_TypeError)("a process can wait only in simulated time: for hold, a "
                                      "resource, a store, a level, a condition or a process"));
    }
    wait_ = std::move(yielded);
    const Wait& wait = wait_in(wait_);
    delay = wait.number;
    if (wait.make != nullptr) awaited.emplace(wait.make(wait, model_));
    return true;
  } catch (...) {
    error = std::current_exception();
    return false;
  }

  void refuse_forgotten_wait() const {
    if (model_.forgotten_wait == nullptr) return;
    throw std::logic_error(fmt::format("{}(...) in {} was never awaited. Put await before it",
                                       std::exchange(model_.forgotten_wait, nullptr),
                                       nb::str(coroutine_.attr("__qualname__")).c_str()));
  }

  nb::object value_of(Outcome given) {
    if (given.kind == Outcome::Kind::value) return given.value.get();
    if (given.kind == Outcome::Kind::claim) {
      std::erase_if(claims_,
                    [](const nb::object& old) { return !nb::inst_ptr<Claim>(old)->get(); });
      return claims_.emplace_back(new_instance<Claim>(std::move(given.claim)));
    }
    nb::list values;
    if (given.kind == Outcome::Kind::first) values.append(given.position);
    for (Outcome& part : given.parts) values.append(value_of(std::move(part)));
    return nb::tuple(values);
  }

  bool finish(nb::object value) {
    if (!value.is_none()) result = Object(std::move(value));
    release();
    return false;
  }

  void close() noexcept {
    const Callback callback(nullptr);
    const Model::Running running(model_);
    try {
      coroutine_.attr("close")();
    } catch (nb::python_error& failure) {
      failure.discard_as_unraisable(coroutine_);
    }
    release();
    model_.forgotten_wait = nullptr;
  }

  void release() {
    awaited.reset();
    coroutine_.reset();
    wait_.reset();
    claims_.clear();
  }

  Model& model_;
  nb::object coroutine_;
  nb::object wait_;
  /// A claim that is kept in no variable would otherwise be given back at once.
  std::vector<nb::object> claims_;
};

orrery::ProcessOf<Object> process(Script script) {
  while (script.advance()) {
    try {
      if (script.awaited) {
        script.outcome = co_await *script.awaited;
      } else {
        co_await orrery::hold(script.delay);
      }
    } catch (...) {
      script.error = std::current_exception();
    }
  }
  co_return std::move(script.result);
}

// A wait is its own iterator, which yields itself once. These are called for every step.

PyObject* await_wait(PyObject* self) {
  wait_in(self).stage = Wait::Stage::about_to_yield;
  return Py_NewRef(self);
}

PyObject* next_of_wait(PyObject* self) {
  Wait& wait = wait_in(self);
  if (std::exchange(wait.stage, Wait::Stage::used) == Wait::Stage::about_to_yield) {
    return Py_NewRef(self);
  }
  const nb::object result = std::move(wait.result);
  if (!result.is_valid() || result.is_none()) return nullptr;
  const nb::object end = nb::steal(PyObject_CallOneArg(PyExc_StopIteration, result.ptr()));
  if (end.is_valid()) PyErr_SetObject(PyExc_StopIteration, end.ptr());
  return nullptr;
}

void bind_handles(nb::module_& core) {
  nb::class_<Process>(core, "Process",
                      "A process that has been started. To await it gives its result, or raises "
                      "its exception.")
      .def_prop_ro(
          "is_alive", [](Process& own) { return !own.has_ended() && own.get().is_alive(); },
          "False once it has ended.")
      .def(
          "interrupt", [](Process& own, const std::string& cause) { own.get().interrupt(cause); },
          "cause"_a = "", "Has its wait raise `Interrupted`, as soon as the caller waits.")
      .def(
          "cancel", [](Process& own) { own.get().cancel(); },
          "Ends it where it waits. What it holds is given back.")
      .def("__await__", [](nb::pointer_and_handle<Process> self) {
        Wait wait(
            "a process",
            [](const Wait& own, Model& model) { return awaitable_of(own.subject, model); }, self.h);
        wait.stage = Wait::Stage::about_to_yield;
        return wait;
      });

  nb::class_<Claim>(core, "Claim",
                    "A unit of a resource. It is given back at the end of a `with`, by `release`, "
                    "or when its process has ended and nothing else refers to it.")
      .def(
          "__bool__", [](Claim& own) { return !own.has_ended() && static_cast<bool>(own.get()); },
          "False if patience ran out, and once it has been released or pre-empted.")
      .def(
          "release", [](Claim& own) { own.get().release(); }, "Gives the unit back.")
      .def("__enter__", [](nb::pointer_and_handle<Claim> self) { return nb::borrow(self.h); })
      .def(
          "__exit__", [](Claim& own, nb::handle, nb::handle, nb::handle) { own.get().release(); },
          nb::arg().none(), nb::arg().none(), nb::arg().none());
}

}  // namespace

Wait::Wait(Wait&& other) noexcept
    : name(other.name),
      make(other.make),
      subject(std::move(other.subject)),
      number(other.number),
      argument(std::move(other.argument)),
      patience(other.patience),
      preempts(other.preempts),
      stage(std::exchange(other.stage, Stage::used)) {}

Wait::~Wait() {
  if (stage != Stage::fresh) return;
  if (Model* const model = Model::running_if_any()) model->forgotten_wait = name;
}

orrery::ProcessOf<Object> process_of(Model& model, nb::handle coroutine) {
  if (!PyCoro_CheckExact(coroutine.ptr())) {
    throw nb::type_error(
        fmt::format("a process is a call of an `async def`, as in start(self.customer()), not {}",
                    nb::repr(coroutine).c_str())
            .c_str());
  }
  model.require_alive();
  return process(Script(model, coroutine));
}

void bind_processes(nb::module_& core) {
  static const PyType_Slot slots[] = {{Py_am_await, reinterpret_cast<void*>(await_wait)},
                                      {Py_tp_iternext, reinterpret_cast<void*>(next_of_wait)},
                                      {0, nullptr}};
  nb::class_<Wait>(core, "Wait", nb::type_slots(slots), nb::is_generic(),
                   "Something for a process to await. Nothing happens until it does.")
      .def("__bool__", [](Wait& wait) -> bool {
        wait.stage = Wait::Stage::used;
        throw nb::type_error("this is a wait, not its result. Put await before it");
      });
  bind_handles(core);
  bind_facilities(core);

  core.def(
      "hold", [](double delay) { return Wait("hold", nullptr, {}, delay); }, "delay"_a,
      "Lets simulated time pass.");
  core.def(
      "start",
      [](nb::handle coroutine) {
        return new_instance<Process>(orrery::start(process_of(Model::running(), coroutine)));
      },
      nb::arg("process").none(),
      "Has a process begin as soon as the caller waits, at the same simulated time.");
  core.def(
      "first_of",
      [](const nb::args& parts) {
        if (parts.empty()) throw nb::value_error("first_of needs something to wait for");
        const Wait::Make make = [](const Wait& wait, Model& model) {
          return Awaitable(Awaitable::first_of(parts_of(wait, model)), ToOutcome());
        };
        return combination("first_of", make, parts);
      },
      "Waits for whichever comes first, and gives its position and its result. The others are "
      "given up, and leave nothing behind.");
  core.def(
      "all_of",
      [](const nb::args& parts) {
        const Wait::Make make = [](const Wait& wait, Model& model) {
          return Awaitable(Awaitable::all_of(parts_of(wait, model)), ToOutcome());
        };
        return combination("all_of", make, parts);
      },
      "Waits for all, and gives a tuple of their results.");
  core.def("simulated_time", [] { return Model::running().now(); }, "The simulated time.");
  core.def("rng", [] { return Model::running().own_stream(); }, "The model's random numbers.");
  core.def(
      "rng", [](const std::string& name) { return Model::running().stream(name); }, "name"_a,
      "A further stream of the model's, which is independent of its others.");
}

}  // namespace python
