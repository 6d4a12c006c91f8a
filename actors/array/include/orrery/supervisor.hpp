#pragma once

#include <orrery/actor.hpp>

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace orrery {

namespace detail {

/// The actor behind a `Supervisor`.
class Supervision {
 public:
  template <class Child, class... Arguments>
  struct Start {
    int node = 0;
    std::tuple<Arguments...> arguments;
  };
  struct Find {
    std::size_t child = 0;
  };

  explicit Supervision(int max_restarts) : max_restarts_(max_restarts) {}
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;
  ~Supervision();

  template <class Child, class... Arguments>
  std::size_t on(Start<Child, Arguments...> start) {
    return add([start = std::move(start)] {
      return std::apply(
          [&](const Arguments&... arguments) -> AnyRef {
            return spawn_monitored<Child>(self<Supervision>(), start.node, arguments...);
          },
          start.arguments);
    });
  }
  AnyRef on(Find find) const;
  void on(const Down& down);

 private:
  struct Charge {
    std::function<AnyRef()> spawn;  ///< Empty once the child has stopped.
    AnyRef current;
    int restarts = 0;
  };

  std::size_t add(std::function<AnyRef()> spawn);

  int max_restarts_;
  std::vector<Charge> children_;
  std::unordered_map<AnyRef, std::size_t> numbers_;  ///< Of the children that are alive.
};

}  // namespace detail

/// An actor that spawns its children again, from their first arguments, when they fail.
///
/// A child that fails once more than the limit allows fails the supervisor, and a supervisor that
/// ends stops its children. A child that stops is left stopped, and one that fails after its
/// supervisor has ended fails the job. This is a handle, like a `Ref`.
template <class Child>
  requires std::is_class_v<Child>
class Supervisor : public AnyRef {
 public:
  /// Spawns a child on `node`, and gives its number: 0 for the first.
  template <class... Arguments>
  Task<std::size_t> start(int node, Arguments&&... arguments) const {
    detail::refuse_unsafe_temporaries<Arguments...>();
    using Start = detail::Supervision::Start<Child, detail::Carried<Arguments>...>;
    return actor().template ask<Start>(
        node, std::tuple<detail::Carried<Arguments>...>(std::forward<Arguments>(arguments)...));
  }

  /// The child with this number, as the supervisor last spawned it. A restart makes a new actor.
  Task<Ref<Child>> child(std::size_t number) const {
    return typed(actor().ask(detail::Supervision::Find{number}));
  }

 private:
  Ref<detail::Supervision> actor() const {
    return detail::RefAccess::make<Ref<detail::Supervision>>(detail::RefAccess::address(*this));
  }

  static Task<Ref<Child>> typed(Task<AnyRef> found) {
    const AnyRef child = co_await found;
    co_return detail::RefAccess::make<Ref<Child>>(detail::RefAccess::address(child));
  }
};

/// Creates a supervisor on `node` that restarts each child at most `max_restarts` times.
template <class Child>
  requires std::is_class_v<Child>
Supervisor<Child> spawn_supervisor(int node, int max_restarts) {
  const AnyRef actor = spawn<detail::Supervision>(node, max_restarts);
  return detail::RefAccess::make<Supervisor<Child>>(detail::RefAccess::address(actor));
}

}  // namespace orrery
