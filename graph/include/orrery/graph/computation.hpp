#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace orrery::graph {

/// A position in `Computation::events`.
using EventId = std::uint32_t;
inline constexpr EventId no_event = UINT32_MAX;

/// What a run did, as an acyclic graph: each event follows its cause, and its actor's last event.
struct Computation {
  /// What the run called an actor.
  struct Actor {
    static constexpr std::uint32_t no_index = UINT32_MAX;

    std::uint64_t host = 0;          ///< A spawned actor, or an array.
    std::uint32_t index = no_index;  ///< An element of that array.
    std::int32_t home = 0;           ///< The node that it was created on.

    auto operator<=>(const Actor&) const = default;
  };

  /// An actor takes a message. That consumes the message and one version of the actor.
  struct Event {
    std::uint32_t actor = 0;         ///< In `actors`.
    std::uint32_t actor_type = 0;    ///< In `names`. For a grammar, the state it leaves.
    std::uint32_t message_type = 0;  ///< In `names`.
    int node = 0;
    EventId cause = no_event;   ///< The event that sent the message, if one did.
    std::uint32_t ordinal = 0;  ///< Which of that event's messages it is, from 0.
    std::uint64_t bytes = 0;
    std::chrono::nanoseconds sent{};
    std::chrono::nanoseconds start{};
    std::chrono::nanoseconds end{};
    /// It began because the whole job had fallen silent, and so follows every event before it.
    bool follows_silence = false;

    std::chrono::nanoseconds duration() const { return end - start; }
    bool operator==(const Event&) const = default;
  };

  /// An event's actor by type and position in `actors`, such as `Worker#3`.
  std::string actor_name(const Event& event) const;

  int nodes = 1;
  bool complete = true;  ///< False if the run, or the file, was cut short.
  std::vector<std::string> names;
  std::vector<Actor> actors;  ///< In the order of their first events.
  std::vector<Event> events;  ///< By time, as far as causes come first and each node keeps order.
};

/// A file is not a trace that can be read.
class TraceError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Of a trace that was cut short, gives the events whose whole past is there.
Computation read_trace(const std::filesystem::path& file);
/// The bytes of a file that `read_trace` reads.
std::string to_trace(const Computation& computation);

/// Chrome's trace JSON, for ui.perfetto.dev: a track for each node, and an arrow for each message.
std::string to_perfetto(const Computation& computation);
/// A Graphviz graph, with the critical path in red.
std::string to_dot(const Computation& computation);

}  // namespace orrery::graph
