#include <orrery/graph/cut.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace orrery::graph {
namespace {

using Event = Computation::Event;

constexpr std::size_t max_inheritances = 10'000'000;

// Follows up to 64 parts of the first snapshot, a bit each, through the events between two cuts.
// Returns the bits that arrive in each part of the last.
std::vector<std::uint64_t> descend(const Computation& computation,
                                   const StructuredTransformation& ends,
                                   const std::vector<EventId>& between, std::size_t first_part) {
  const std::vector<Event>& events = computation.events;
  std::vector<std::uint64_t> in_actor(computation.actors.size());
  std::vector<std::uint64_t> in_event(events.size());
  const Snapshot& first = ends.first;
  for (std::size_t part = first_part; part < std::min(first_part + 64, first.size()); ++part) {
    std::uint64_t& bits = part < first.actors.size()
                              ? in_actor[events[first.actors[part].event].actor]
                              : in_event[first.messages[part - first.actors.size()]];
    bits = std::uint64_t{1} << (part - first_part);
  }
  const auto in_message = [&](EventId id) {
    return in_event[id] | (events[id].cause == no_event ? 0 : in_event[events[id].cause]);
  };
  for (const EventId id : between) in_event[id] = in_actor[events[id].actor] |= in_message(id);

  std::vector<std::uint64_t> arrived;
  arrived.reserve(ends.last.size());
  for (const auto& actor : ends.last.actors) arrived.push_back(in_actor[events[actor.event].actor]);
  for (const EventId id : ends.last.messages) arrived.push_back(in_message(id));
  return arrived;
}

}  // namespace

Cut::Cut(const Computation& computation, const std::vector<EventId>& events)
    : past_(computation.events.size()) {
  for (const EventId id : events) {
    if (id >= past_.size()) {
      throw std::out_of_range(fmt::format("there are only {} events", past_.size()));
    }
    past_[id] = true;
  }
  std::vector<bool> has_later_event(computation.actors.size());
  bool before_silence = false;
  for (std::size_t id = past_.size(); id-- > 0;) {
    const Event& event = computation.events[id];
    if (!past_[id] && !has_later_event[event.actor] && !before_silence) continue;
    before_silence |= event.follows_silence;
    past_[id] = true;
    has_later_event[event.actor] = true;
    if (event.cause != no_event) past_[event.cause] = true;
  }
}

Cut Cut::after(const Computation& computation, std::size_t count) {
  std::vector<EventId> events(std::min(count, computation.events.size() + 1));
  std::iota(events.begin(), events.end(), 0);
  return {computation, events};
}

Cut Cut::at(const Computation& computation, std::chrono::nanoseconds time) {
  std::vector<EventId> events;
  for (EventId id = 0; id < computation.events.size(); ++id) {
    if (computation.events[id].start <= time) events.push_back(id);
  }
  return {computation, events};
}

std::size_t Cut::size() const { return std::count(past_.begin(), past_.end(), true); }

std::string Snapshot::name(const Computation& computation, std::size_t part) const {
  if (part < actors.size()) return computation.actor_name(computation.events[actors[part].event]);
  const EventId id = messages.at(part - actors.size());
  return fmt::format("{}@{}", computation.names[computation.events[id].message_type], id);
}

Snapshot snapshot(const Computation& computation, const Cut& cut) {
  Snapshot result;
  result.actors.assign(computation.actors.size(), {.event = no_event});
  for (EventId id = 0; id < computation.events.size(); ++id) {
    const Event& event = computation.events[id];
    Snapshot::Actor& actor = result.actors[event.actor];
    if (cut.contains(id)) {
      actor = {actor.version + 1, id};
    } else if (id == 0 || (event.cause != no_event && cut.contains(event.cause))) {
      result.messages.push_back(id);
      if (actor.event == no_event) actor.event = id;
    }
  }
  std::erase_if(result.actors, [](const auto& actor) { return actor.event == no_event; });
  return result;
}

StructuredTransformation transformation(const Computation& computation, const Cut& from,
                                        const Cut& to) {
  std::vector<EventId> between;
  for (EventId id = 0; id < computation.events.size(); ++id) {
    if (from.contains(id) && !to.contains(id)) {
      throw std::invalid_argument(
          fmt::format("the second cut must come after the first, but it lacks event {}", id));
    }
    if (!from.contains(id) && to.contains(id)) between.push_back(id);
  }
  StructuredTransformation result{snapshot(computation, from), snapshot(computation, to)};
  result.inherits.resize(result.last.size());
  std::size_t count = 0;
  for (std::uint32_t first_part = 0; first_part < result.first.size(); first_part += 64) {
    const std::vector<std::uint64_t> arrived = descend(computation, result, between, first_part);
    for (std::size_t heir = 0; heir < arrived.size(); ++heir) {
      for (std::uint64_t bits = arrived[heir]; bits != 0; bits &= bits - 1, ++count) {
        result.inherits[heir].push_back(first_part + std::countr_zero(bits));
      }
    }
    if (count > max_inheritances) {
      throw std::invalid_argument(fmt::format(
          "more than {} pairs inherit from each other; choose closer cuts", max_inheritances));
    }
  }
  return result;
}

}  // namespace orrery::graph
