#pragma once

#include <orrery/detail/array/map_reduce.hpp>
#include <orrery/detail/array/shard.hpp>
#include <orrery/layout.hpp>
#include <orrery/migration.hpp>
#include <orrery/operations.hpp>
#include <orrery/ref.hpp>

namespace orrery {

namespace detail {

/// What an `Array` holds.
struct ArrayHandle {
  HostId id = 0;
  Index size = 0;
  Placement placement;

  Address address_of(Index index) const {
    if (index >= size) [[unlikely]] {
      check_index(index);
    }
    return {id, static_cast<std::uint32_t>(index), placement.node_of(index)};
  }
  /// The array may have grown since this handle was made.
  Index current_size() const;
  void check_index(Index index) const;
};

/// The running element's array. Throws unless it is one, of that type.
ArrayHandle running_array(const std::type_info& type);

}  // namespace detail

/// Many actors of one class, spread over the nodes, at little more than their own size each.
///
/// Like a `Ref`, this is a handle: trivially copyable, owning nothing, and free to travel. Messages
/// for elements are batched for each node. Whatever one sender does to an element, by any of the
/// means here, reaches it in order.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(const detail::ArrayHandle& handle) : handle_(handle) {}

  Index size() const { return handle_.current_size(); }

  /// Throws `std::out_of_range` beyond the end.
  Ref<T> operator[](Index index) const {
    return detail::RefAccess::make<Ref<T>>(handle_.address_of(index));
  }

  /// Sends every element a copy of a message, which crosses the network once for each node.
  template <class M = detail::Deduced, class... Fields>
  void broadcast(Fields&&... fields) const {
    using Message = detail::MessageFrom<M, Fields...>;
    if constexpr (detail::must_handle<T, Message>()) {
      detail::broadcast_to_shards(
          handle_.id, detail::message_handler<T, Message, false>,
          detail::encoded(detail::make_message<Message>(std::forward<Fields>(fields)...)));
    }
  }

  /// Calls `function(element, arguments...)` on every element, as if it were a handler, and ends
  /// when all have. `function` is a member or anything else that captures nothing, and may be a
  /// coroutine. The first exception is thrown at once, as an `ActorError`.
  template <class Function, class... Arguments>
    requires std::invocable<Function, T&, const detail::Carried<Arguments>&...>
  Task<> for_each(Function function, Arguments&&... arguments) const {
    return detail::without_result(
        map_reduce(std::move(function), detail::Discard{}, std::forward<Arguments>(arguments)...));
  }

  /// Like `for_each`, and gives the results combined by `operation`, in the order of the indices.
  /// They are grouped in a way that does not depend on the nodes or the layout, so an operation
  /// that is only nearly associative gives the same bits everywhere. No elements give `R{}`.
  template <class Function, class Operation, class... Arguments>
    requires std::invocable<Function, T&, const detail::Carried<Arguments>&...>
  [[nodiscard]] auto reduce(Function function, Operation operation,
                            Arguments&&... arguments) const {
    return map_reduce(std::move(function), std::move(operation),
                      std::forward<Arguments>(arguments)...);
  }

  /// For how many elements `predicate(element, arguments...)` holds.
  template <class Predicate, class... Arguments>
    requires std::invocable<Predicate, T&, const detail::Carried<Arguments>&...>
  Task<std::size_t> count(Predicate predicate, Arguments&&... arguments) const {
    return map_reduce(std::move(predicate), detail::CountTrue{},
                      std::forward<Arguments>(arguments)...);
  }

  /// Moves elements, each once it is between handlers. Their `Ref`s stay valid, and each sender's
  /// messages stay in order.
  Task<> migrate(std::span<const Migration> moves) const
    requires Serializable<T>
  {
    return detail::migrate_elements(handle_.id, {moves.begin(), moves.end()},
                                    detail::ElementCodec::of<T>());
  }

  Task<> migrate(Index index, int node) const
    requires Serializable<T>
  {
    const Migration move{index, node};
    return migrate(std::span(&move, 1));
  }

  /// Moves elements so that the time of their handlers since the last call would have been even,
  /// and gives their number. The first call starts the timing, so other arrays pay nothing for it.
  Task<std::size_t> balance() const
    requires Serializable<T>
  {
    return detail::balance_elements(handle_.id, detail::ElementCodec::of<T>());
  }

  /// The node that an element lives on, as of the last migration that has ended. Among many nodes
  /// it has to be asked for.
  Task<int> node_of(Index index) const {
    handle_.check_index(index);
    return detail::node_of_element(handle_.id, index);
  }

  /// Adds elements, made as the first were, and gives the index of the first new one. Like a
  /// migration, it is refused with an `ActorError` while the array's timeline runs.
  Task<Index> grow(Index more) const { return detail::extend_shards(handle_.id, more); }

  /// Destroys every element, cancelling any coroutine handler, and frees the memory.
  Task<> destroy() const { return detail::destroy_shards(handle_.id); }

  const detail::ArrayHandle& handle() const { return handle_; }

 private:
  template <class Function, class Operation, class... Arguments>
  auto map_reduce(Function function, Operation operation, Arguments&&... arguments) const {
    detail::refuse_unsafe_temporaries<Arguments...>();
    if constexpr (detail::must_be_portable<Function>() && detail::must_be_portable<Operation>() &&
                  (detail::must_travel<detail::Carried<Arguments>>() && ...)) {
      using Message = detail::Invoke<Function, detail::Carried<Arguments>...>;
      return detail::map_reduce_shards(
          handle_.id,
          detail::MapReduce<T, Message, Operation>{
              {detail::Portable<Function>(std::move(function)),
               std::tuple<detail::Carried<Arguments>...>(std::forward<Arguments>(arguments)...)},
              detail::Portable<Operation>(std::move(operation))});
    } else {
      return Task<detail::Nothing>();
    }
  }

  detail::ArrayHandle handle_;
};

namespace detail {

template <class T>
Task<Array<T>> filled(ArrayHandle handle) {
  co_await fill_shards(handle.id, handle.placement, handle.size);
  co_return Array<T>(handle);
}

}  // namespace detail

/// Creates an array, and gives it once every element is constructed.
///
/// Each node gets one copy of `shared`, which outlives its elements. An element is made as
/// `T(index, shared...)` or else `T(shared...)`, and an aggregate as `T{}`. If a constructor
/// throws, so does this, with an `ActorError`.
template <class T, class... Shared>
  requires detail::ConstructibleElement<T, detail::Carried<Shared>...>
Task<Array<T>> spawn_array(const Layout& layout, Shared&&... shared) {
  detail::refuse_unsafe_temporaries<Shared...>();
  const detail::Placement placement = layout.placement(node_count());
  const detail::ArrayHandle handle{detail::new_host_id(), layout.size(), placement};
  if constexpr ((detail::must_travel<detail::Carried<Shared>>() && ...)) {
    detail::spawn_shards<T, detail::Carried<Shared>...>(
        handle.id, std::tuple<detail::Placement, Index, detail::Carried<Shared>...>(
                       placement, layout.size(), std::forward<Shared>(shared)...));
  }
  return detail::filled<T>(handle);
}

/// The array of the running element, which has to be a `T`. It works in a constructor too.
template <class T>
  requires std::is_class_v<T>
Array<T> this_array() {
  return Array<T>(detail::running_array(typeid(T)));
}

/// The index of the running element.
Index this_index();

}  // namespace orrery
