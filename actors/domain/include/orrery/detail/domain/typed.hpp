#pragma once

#include <orrery/task.hpp>

#include <concepts>

namespace orrery::detail {

/// Wraps the handle that a library's untyped part has made in the class that its users see.
template <class Typed, class Handle>
  requires std::constructible_from<Typed, Handle>
Task<Typed> typed(Task<Handle> spawning) {
  const Handle handle = co_await spawning;
  co_return Typed(handle);
}

}  // namespace orrery::detail
