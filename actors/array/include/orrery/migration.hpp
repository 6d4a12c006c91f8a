#pragma once

// Moving an array's elements between nodes.

#include <orrery/detail/portable.hpp>
#include <orrery/layout.hpp>
#include <orrery/task.hpp>

#include <vector>

namespace orrery {

/// An element, and the node that it is to live on.
struct Migration {
  Index index = 0;
  int node = 0;
};

namespace detail {

/// An element with suspended coroutines that refer to it. No copy of it could go on with them, and
/// they have to end before its members do.
template <class T>
concept HasProcesses = requires(T& element) { element.end_processes(); };

}  // namespace detail

/// An element that can migrate or be saved: an aggregate that could be a message, or a class with a
/// `serialize` member. It comes back by being constructed as it first was, and then given its
/// state.
template <class T>
concept Serializable =
    !detail::HasProcesses<T> &&
    (detail::HasSerializeMember<T> ||
     (std::is_aggregate_v<T> && detail::travel_of<T>() <= detail::Travel::encoded));

namespace detail {

/// Turns an element into bytes and back.
struct ElementCodec {
  CodePointer<void (*)(const void* element, Writer& writer)> save;
  CodePointer<void (*)(void* element, Reader& reader)> restore;

  template <Serializable T>
  static ElementCodec of() {
    return {CodePointer(+[](const void* element, Writer& writer) {
              writer(*static_cast<const T*>(element));
            }),
            CodePointer(+[](void* element, Reader& reader) { reader(*static_cast<T*>(element)); })};
  }
};

/// Balancing moves nothing while no node has more than this, as a multiple of the mean load.
inline constexpr double tolerated_excess = 1.05;

struct ElementLoad {
  Index index = 0;
  double load = 0;
};

/// Throws `std::out_of_range` or `std::invalid_argument` unless the array can make these moves.
void check_moves(HostId array, std::vector<Migration> moves);
Task<> migrate_elements(HostId array, std::vector<Migration> moves, ElementCodec codec);
/// For whoever has frozen the array. It waits for no busy element, and gives those moves back.
Task<std::vector<Migration>> migrate_idle_elements(HostId array, std::vector<Migration> moves,
                                                   ElementCodec codec);
Task<int> node_of_element(HostId array, Index index);
/// Gives the number of elements that have moved.
Task<std::size_t> balance_elements(HostId array, ElementCodec codec);
/// Of every element that has had one since the last call. The first call starts the measuring.
Task<std::vector<ElementLoad>> take_loads(HostId array);

}  // namespace detail
}  // namespace orrery
