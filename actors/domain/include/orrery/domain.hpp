#pragma once

#include <orrery/checkpoint.hpp>
#include <orrery/domain/adaptive_tiling.hpp>
#include <orrery/domain/subdomain.hpp>
#include <orrery/group.hpp>

namespace orrery {

namespace detail {

/// Gives a group's member its `Subdomain`, which lasts until the function has ended.
template <class Function>
struct InSubdomain {
  Portable<Function> function;
  Tiling tiling;

  template <class T, class... Arguments>
  auto operator()(T& tile, Member member, const Arguments&... arguments) const
      -> std::invoke_result_t<Function, T&, const Subdomain&, const Arguments&...> {
    const Subdomain here(std::move(member), tiling);
    co_return co_await std::invoke(function.get(), tile, here, arguments...);
  }
};

/// Throws `std::invalid_argument` if there are more than a group can hold.
int tile_count_of(const Tiling& tiling);
/// Starts to time the tiles, and has the news of a move go to the nodes of the neighbours.
Task<> prepare_for_moves(HostId tiles, Tiling tiling);
Task<std::size_t> balance_along_curve(HostId tiles, ElementCodec codec);

}  // namespace detail

/// A box that is cut into tiles of class `T`, which are the elements of an array.
///
/// Like an `Array`, this is a handle: trivially copyable, owning nothing, and free to travel. Await
/// each run, and each move of its tiles, before the next.
template <class T>
class Domain {
 public:
  Domain() = default;
  Domain(const Group<T>& tiles, const Tiling& tiling) : tiles_(tiles), tiling_(tiling) {}

  const Tiling& tiling() const { return tiling_; }
  /// For messages, reductions and migration.
  const Array<T>& tiles() const { return tiles_.members(); }

  /// Runs the coroutine `function(tile, subdomain, arguments...)` on every tile, as `Group::run`
  /// does, and gives their results by index, if they have any.
  template <class Function, class... Arguments>
    requires detail::IsTask<
        std::invoke_result_t<Function, T&, const Subdomain&, const detail::Carried<Arguments>&...>>
  [[nodiscard]] auto run(Function function, Arguments&&... arguments) const {
    static_assert(detail::must_be_portable<Function>());
    return tiles_.run(
        detail::InSubdomain<Function>{detail::Portable<Function>(std::move(function)), tiling_},
        std::forward<Arguments>(arguments)...);
  }

  /// Cuts the curve anew, so that the time that the tiles have taken since the last call would have
  /// been even. Gives the number that have moved.
  Task<std::size_t> balance() const
    requires Serializable<T>
  {
    return detail::balance_along_curve(tiles().handle().id, detail::ElementCodec::of<T>());
  }

  /// What `checkpoint.add(name, domain)` calls. It adds the tiles, and requires the tiling.
  void add_to(Checkpoint& checkpoint, const std::string& name) const
    requires Serializable<T>
  {
    checkpoint.require("the tiling of " + name, tiling_.text());
    checkpoint.add(name, tiles());
  }

  Task<> destroy() const { return tiles_.destroy(); }

 private:
  Group<T> tiles_;
  Tiling tiling_;
};

namespace detail {

template <class T>
Task<Domain<T>> domain_when_spawned(Task<Group<T>> spawning, Tiling tiling, bool can_move) {
  const Group<T> tiles = co_await spawning;
  if (can_move) co_await prepare_for_moves(tiles.members().handle().id, tiling);
  co_return Domain<T>(tiles, tiling);
}

}  // namespace detail

/// Creates a domain, whose tiles are made as by `spawn_array`. Each node gets an equal stretch of
/// the curve.
template <class T, class... Shared>
  requires detail::ConstructibleElement<T, detail::Carried<Shared>...>
Task<Domain<T>> spawn_domain(const Tiling& tiling, Shared&&... shared) {
  return detail::domain_when_spawned(
      spawn_group<T>(detail::tile_count_of(tiling), std::forward<Shared>(shared)...), tiling,
      Serializable<T>);
}

}  // namespace orrery
