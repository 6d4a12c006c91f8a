#pragma once

#include <orrery/graph/computation.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace orrery::graph {

/// A set of events that holds the whole past of each: a moment that the run could have passed.
class Cut {
 public:
  /// The smallest cut that holds these events. Throws `std::out_of_range` for one that is unknown.
  Cut(const Computation& computation, const std::vector<EventId>& events);
  /// The first `count` events.
  static Cut after(const Computation& computation, std::size_t count);
  /// The events that had started by `time`.
  static Cut at(const Computation& computation, std::chrono::nanoseconds time);

  bool contains(EventId event) const { return past_.at(event); }
  std::size_t size() const;

 private:
  std::vector<bool> past_;
};

/// The configuration at a cut: actors in some version, and messages that are on their way.
struct Snapshot {
  struct Actor {
    std::uint32_t version = 0;  ///< How many events it has had. 0 if its first is on its way.
    EventId event = 0;          ///< The last of those, or else that first one.
  };

  /// The parts of a snapshot are numbered: its actors first, and then its messages.
  std::size_t size() const { return actors.size() + messages.size(); }
  /// What to call a part.
  std::string name(const Computation& computation, std::size_t part) const;

  std::vector<Actor> actors;
  std::vector<EventId> messages;  ///< Each as the event that will take it.
};

Snapshot snapshot(const Computation& computation, const Cut& cut);

/// What happened between two cuts, as seen from outside.
struct StructuredTransformation {
  Snapshot first;
  Snapshot last;
  /// For each part of `last`, the parts of `first` that it is, or that events have made it from.
  std::vector<std::vector<std::uint32_t>> inherits;
};

/// Throws `std::invalid_argument` unless `to` holds all of `from`.
StructuredTransformation transformation(const Computation& computation, const Cut& from,
                                        const Cut& to);

std::string to_dot(const Computation& computation, const Snapshot& snapshot);
std::string to_dot(const Computation& computation, const StructuredTransformation& transformation);

}  // namespace orrery::graph
