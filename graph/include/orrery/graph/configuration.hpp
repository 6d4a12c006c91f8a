#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace orrery::graph {

/// The most fields that a state or a message can have.
inline constexpr std::size_t max_fields = 8;

using ActorId = std::int64_t;
using MessageId = std::int64_t;

/// A state or a message of some grammar, with its fields filled in.
struct Label {
  std::uint32_t symbol = 0;
  /// Integers, and the ids of acquaintances, in the order of their declaration; then zeros.
  std::array<std::int64_t, max_fields> fields{};

  bool operator==(const Label&) const = default;
};

/// A moment in the life of an actor system, as a graph: actors, and the messages on their way to
/// them. Its edges are the destinations and the fields that hold acquaintances.
struct Configuration {
  struct Actor {
    ActorId id = 0;
    Label state;
    bool is_root = false;  ///< The start production made it, and so it is never garbage.
  };
  struct Message {
    MessageId id = 0;
    ActorId destination = 0;
    Label label;
  };
  struct Emission {
    ActorId actor = 0;  ///< `start_actor` for what the start production emits.
    std::int64_t value = 0;
  };

  static constexpr ActorId start_actor = -1;

  /// Positions in `actors` and `messages`. They throw `std::out_of_range` for an unknown id.
  std::size_t find_actor(ActorId id) const;
  std::size_t find_message(MessageId id) const;

  std::size_t size() const { return actors.size() + messages.size(); }
  /// The values emitted so far.
  std::vector<std::int64_t> output() const;

  std::vector<Actor> actors;      ///< By rising id.
  std::vector<Message> messages;  ///< By rising id.
  std::vector<Emission> emissions;
  ActorId next_actor = 0;
  MessageId next_message = 0;
};

}  // namespace orrery::graph
