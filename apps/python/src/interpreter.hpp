#pragma once

// How nodes, which run without Python's lock, call Python and hold its objects.

#include <nanobind/nanobind.h>

#include <concepts>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace python {

namespace nb = nanobind;

/// Holds Python's lock until the end of the scope. Any thread may, and more than once.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// A Python object that can be copied and destroyed without the lock.
class Object {
 public:
  Object() = default;
  explicit Object(nb::object object) : object_(object.release().ptr()) {}
  Object(const Object& other);
  Object(Object&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() {
    if (object_ != nullptr) drop();
  }

  explicit operator bool() const { return object_ != nullptr; }
  /// Needs the lock. An empty one gives None.
  nb::object get() const { return nb::borrow(object_ != nullptr ? object_ : Py_None); }

 private:
  void drop() noexcept;

  PyObject* object_ = nullptr;
};

/// An exception of Python's, on its way through C++. Its text is all that another node needs to
/// raise it again.
class Raised : public std::runtime_error {
 public:
  Raised(const std::string& text, Object raised) : runtime_error(text), error(std::move(raised)) {}

  Object error;
};

/// A function of one of the package's modules.
nb::object package_function(const char* module, const char* name);
/// Takes a new reference, or throws what has come in its place.
nb::object checked(PyObject* result);

/// What Python is to see of an exception. Needs the lock.
nb::object exception_of(const std::exception_ptr& error);
[[noreturn]] void raise(nb::handle error);

/// Ctrl-C, from when it has been seen until the call that it ends. Only the main thread sees one.
namespace interruption {
/// Runs Python's signal handlers, and says whether one has raised, now or before.
bool look();
/// Raises it, if there is one. Needs the lock.
void raise_if_any();
}  // namespace interruption

class Scope;

/// Python runs for a node until the end of the scope, and starts its tasks in `scope`, if any.
class Callback {
 public:
  explicit Callback(Scope* scope);
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback();

  static bool is_under_way();
  /// Null outside a task.
  static Scope* scope();

  /// As a `Raised`.
  [[noreturn]] void pass_on(const nb::python_error& error) const;

 private:
  Gil gil_;
  Scope* scope_;
  const Callback* outer_;
};

/// The one way from a node into Python.
template <std::invocable Function>
auto in_python(Scope* scope, Function function) {
  const Callback callback(scope);
  try {
    return function();
  } catch (const nb::python_error& error) {
    callback.pass_on(error);
  }
}

/// What a coroutine has yielded, or returned.
struct Resumed {
  nb::object value;
  bool has_returned = false;
};

/// Runs a coroutine to its next wait. The last one raises `error`, if there is one.
Resumed resume(nb::handle coroutine, nb::handle error = {});

// The parts of the module.
void bind_runtime(nb::module_& core);
void bind_payloads(nb::module_& core);
void bind_tasks(nb::module_& core);
void bind_actors(nb::module_& core);
void bind_groups(nb::module_& core);
void bind_gravity(nb::module_& core);
void bind_lattices(nb::module_& core);
void bind_particles(nb::module_& core);
void bind_pictures(nb::module_& core);
void bind_processes(nb::module_& core);
void bind_random(nb::module_& core);
void bind_experiments(nb::module_& core);

}  // namespace python
