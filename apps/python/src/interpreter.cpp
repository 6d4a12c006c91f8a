#include "interpreter.hpp"

#include <orrery/actor.hpp>
#include <orrery/gravity/ruined_run.hpp>
#include <orrery/io/input_error.hpp>
#include <orrery/process/coroutine.hpp>
#include <orrery/run_loop.hpp>

#include <system_error>

#include "tasks.hpp"

namespace python {
namespace {

constinit thread_local const Callback* innermost = nullptr;
constinit thread_local PyObject* interrupt = nullptr;

/// Python would make and destroy the state of a node's thread at each call.
class ThreadState {
 public:
  ThreadState() : lock_(PyGILState_Ensure()), state_(PyEval_SaveThread()) {}
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  ~ThreadState() {
    PyEval_RestoreThread(state_);
    PyGILState_Release(lock_);
  }

 private:
  PyGILState_STATE lock_;
  PyThreadState* state_;
};

/// An actor that fails while none watches it ends the job.
struct Abort {
  Abort() { throw std::runtime_error("interrupted"); }
};

void note_interruption(nb::handle error) {
  if (interrupt == nullptr) interrupt = nb::borrow(error).release().ptr();
}

template <class Number = int>
nb::object translated(const char* kind, const std::string& text, Number number = 0) {
  return package_function("_errors", "translate")(kind, nb::bytes(text.data(), text.size()),
                                                  number);
}

const char* name_of(orrery::ActorError::Kind kind) {
  return kind == orrery::ActorError::Kind::timed_out ? "timeout" : "actor";
}

}  // namespace

Gil::Gil() {
  if (PyGILState_GetThisThreadState() == nullptr) [[unlikely]] {
    static thread_local const ThreadState own;
  }
  state_ = PyGILState_Ensure();
}

Object::Object(const Object& other) : object_(other.object_) {
  if (object_ == nullptr) return;
  const Gil gil;
  Py_INCREF(object_);
}

void Object::drop() noexcept {
  // A finaliser may call anything, and has no task to do it in.
  const Callback callback(nullptr);
  Py_DECREF(object_);
}

nb::object package_function(const char* module, const char* name) {
  return nb::module_::import_((std::string("orrery.") + module).c_str()).attr(name);
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object exception_of(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const nb::python_error& own) {
  return nb::borrow(own.value());
} catch (const Raised& own) {
  return own.error.get();
} catch (const OutsideTask& outside) {
  return translated("outside", outside.what());
} catch (const orrery::Interrupted& cause) {
  const char* const kind = cause.lost() != nullptr ? "pre-empted" : "interrupted";
  return translated(kind, cause.cause(), cause.held_since());
} catch (const orrery::ActorError& refusal) {
  return translated(name_of(refusal.kind()), refusal.text(), refusal.node());
} catch (const orrery::JobFailed& failure) {
  return translated("job", failure.what());
} catch (const orrery::RunStopped& stop) {
  return translated("signal", stop.what(), stop.status() - 128);
} catch (const orrery::Exit& refusal) {
  return translated("checkpoint", refusal.what());
} catch (const orrery::CheckpointError& refusal) {
  return translated("checkpoint", refusal.what());
} catch (const orrery::gravity::RuinedRun& ruin) {
  return translated("ruin", ruin.what(), ruin.body);
} catch (const std::system_error& failure) {
  return translated("system", failure.what(), failure.code().value());
} catch (const std::bad_alloc& failure) {
  return translated("memory", failure.what());
} catch (const std::bad_cast&) {
  return translated("type", "a value has the wrong type");
} catch (const std::range_error& failure) {
  return translated("nan", failure.what());
} catch (const std::out_of_range& failure) {
  return translated("index", failure.what());
} catch (const std::invalid_argument& failure) {
  return translated("value", failure.what());
} catch (const std::length_error& failure) {
  return translated("value", failure.what());
} catch (const std::exception& failure) {
  return translated("other", failure.what());
}

void raise(nb::handle error) {
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

bool interruption::look() {
  const Gil gil;
  if (PyErr_CheckSignals() != 0) note_interruption(nb::python_error().value());
  return interrupt != nullptr;
}

void interruption::raise_if_any() {
  if (interrupt != nullptr) raise(nb::steal(std::exchange(interrupt, nullptr)));
}

Callback::Callback(Scope* scope) : scope_(scope), outer_(std::exchange(innermost, this)) {}
Callback::~Callback() { innermost = outer_; }

bool Callback::is_under_way() { return innermost != nullptr; }
Scope* Callback::scope() { return innermost != nullptr ? innermost->scope_ : nullptr; }

void Callback::pass_on(const nb::python_error& error) const {
  if (error.matches(PyExc_KeyboardInterrupt)) {
    note_interruption(error.value());
    if (scope_ != nullptr && !scope_->survives_interruption) {
      orrery::spawn<Abort>(orrery::this_node());
    }
    throw Raised("interrupted", Object(nb::borrow(error.value())));
  }
  nb::object text;
  try {
    text = package_function("_errors", "describe")(error.value());
  } catch (const nb::python_error& later) {
    if (later.matches(PyExc_KeyboardInterrupt)) pass_on(later);
    text = nb::bytes(error.what());
  }
  throw Raised(nb::borrow<nb::bytes>(text).c_str(), Object(nb::borrow(error.value())));
}

Resumed resume(nb::handle coroutine, nb::handle error) {
  if (error.is_valid()) {
    try {
      return {coroutine.attr("throw")(error)};
    } catch (const nb::python_error& end) {
      if (!end.matches(PyExc_StopIteration)) throw;
      return {end.value().attr("value"), true};
    }
  }
  PyObject* value = nullptr;
  const PySendResult result = PyIter_Send(coroutine.ptr(), Py_None, &value);
  return {checked(value), result == PYGEN_RETURN};
}

}  // namespace python
