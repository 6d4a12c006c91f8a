#pragma once

#include <orrery/graph/computation.hpp>

#include <chrono>
#include <cstdint>
#include <vector>

namespace orrery::graph {

/// Where a computation's effort went, and how much of it could have been side by side.
struct Profile {
  /// Some events, the time spent in their handlers, and the size of their messages.
  struct Load {
    void add(const Computation::Event& event);

    std::uint64_t events = 0;
    std::chrono::nanoseconds time{};
    std::uint64_t bytes = 0;
  };
  struct ActorLoad {
    EventId example = 0;  ///< The actor's last event.
    Load load;
  };
  /// The messages of one type from one actor to another.
  struct EdgeLoad {
    EventId example = 0;  ///< The first event that took one.
    Load load;
  };

  /// Work over the critical path: the speed-up with a node for each actor, and free messages. It
  /// is measured in time, unless no event took any.
  double parallelism() const;

  Load work;
  std::chrono::nanoseconds elapsed{};
  std::uint64_t depth = 0;  ///< The most events that depend on each other in a row.
  /// The longest chain of dependent events, measured as `parallelism` is, and the time along it. A
  /// handler counts only up to the moment when it sent the next event's message.
  std::vector<EventId> critical_path;
  std::chrono::nanoseconds critical_time{};
  std::vector<Load> nodes;
  std::vector<ActorLoad> actors;  ///< By falling time, then events.
  std::vector<EdgeLoad> edges;    ///< By falling bytes, then events.
};

Profile profile(const Computation& computation);

}  // namespace orrery::graph
