#pragma once

#include <orrery/array.hpp>
#include <orrery/detail/group/run.hpp>
#include <orrery/member.hpp>

namespace orrery {

/// Actors that run collectives together: an array whose elements know their places.
///
/// Like an `Array`, this is a handle: trivially copyable, owning nothing, and free to travel.
template <class T>
class Group {
 public:
  Group() = default;
  Group(const Array<T>& members, Mesh mesh, const detail::GroupNodes& nodes)
      : members_(members), mesh_(mesh), nodes_(nodes) {}

  int size() const { return mesh_.members(); }
  Mesh mesh() const { return mesh_; }
  Ref<T> operator[](int rank) const { return members_[rank]; }
  const Array<T>& members() const { return members_; }

  /// Runs the coroutine `function(element, member, arguments...)` on every member, as if it were a
  /// handler, and gives their results by rank, if they have any.
  ///
  /// If a member throws, the others are cancelled and this throws an `ActorError`; the group can
  /// then run again. Throws `CollectiveMismatch` if all end, but did not make the same calls.
  template <class Function, class... Arguments>
    requires detail::IsTask<
        std::invoke_result_t<Function, T&, Member, const detail::Carried<Arguments>&...>>
  [[nodiscard]] auto run(Function function, Arguments&&... arguments) const {
    using R = detail::Awaited<
        std::invoke_result_t<Function, T&, Member, const detail::Carried<Arguments>&...>>;
    static_assert(detail::must_be_portable<Function>());
    const detail::RunMember<Function, R> run_member{detail::Portable<Function>(std::move(function)),
                                                    nodes_, detail::number_next_run(nodes_)};
    return detail::conclude_run<R>(members_.reduce(run_member, detail::MergeOutcomes{},
                                                   std::forward<Arguments>(arguments)...));
  }

  /// Destroys the members, and frees all that the group has kept.
  Task<> destroy() const {
    Task<> nodes = nodes_.destroy();
    co_await members_.destroy();
    co_await nodes;
  }

 private:
  Array<T> members_;
  Mesh mesh_{0, 0};
  detail::GroupNodes nodes_;
};

/// Makes a group of an array's elements, whose indices become their ranks. `mesh` has to have as
/// many places as there are elements.
template <class T>
Task<Group<T>> make_group(Array<T> members, Mesh mesh) {
  const detail::GroupNodes nodes = co_await detail::spawn_group_nodes(members.handle(), mesh);
  co_return Group<T>(members, mesh, nodes);
}

template <class T>
Task<Group<T>> make_group(Array<T> members) {
  return make_group(members, Mesh{1, static_cast<int>(members.size())});
}

namespace detail {

template <class T>
Task<Group<T>> group_when_spawned(Task<Array<T>> spawning, Mesh mesh) {
  const Array<T> members = co_await spawning;
  co_return co_await make_group(members, mesh);
}

}  // namespace detail

/// Creates a group, whose members are made and placed as by `spawn_array`: neighbouring ranks share
/// a node, and with one member a node, member i is on node i.
template <class T, class... Shared>
  requires detail::ConstructibleElement<T, detail::Carried<Shared>...>
Task<Group<T>> spawn_group(Mesh mesh, Shared&&... shared) {
  return detail::group_when_spawned(
      spawn_array<T>(detail::member_count(mesh), std::forward<Shared>(shared)...), mesh);
}

template <class T, class... Shared>
  requires detail::ConstructibleElement<T, detail::Carried<Shared>...>
Task<Group<T>> spawn_group(int members, Shared&&... shared) {
  return spawn_group<T>(Mesh{1, members}, std::forward<Shared>(shared)...);
}

}  // namespace orrery
