#include <orrery/graph/profile.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace orrery::graph {
namespace {

using Event = Computation::Event;
using std::chrono::nanoseconds;

// How much each event counts for, and how much of its cause had passed when it was sent.
struct ByTime {
  static std::int64_t weight(const Event& event) { return event.duration().count(); }
  static std::int64_t lead(const Event& cause, const Event& event) {
    return (std::clamp(event.sent, cause.start, cause.end) - cause.start).count();
  }
};
struct ByCount {
  static std::int64_t weight(const Event& /*event*/) { return 1; }
  static std::int64_t lead(const Event& /*cause*/, const Event& /*event*/) { return 1; }
};

// Starts every event as early as its cause and its actor allow. Returns when the last would end.
template <class Measure>
std::int64_t longest_chain(const Computation& computation, std::vector<EventId>& chain) {
  const std::vector<Event>& events = computation.events;
  std::vector<std::int64_t> start(events.size());
  std::vector<EventId> held_up_by(events.size(), no_event);
  std::vector<EventId> latest(computation.actors.size(), no_event);
  const auto end = [&](EventId id) { return start[id] + Measure::weight(events[id]); };
  EventId last = no_event;
  for (EventId id = 0; id < events.size(); ++id) {
    const auto wait_for = [&](EventId other, std::int64_t until) {
      if (until < start[id]) return;
      start[id] = until;
      held_up_by[id] = other;
    };
    const EventId previous = std::exchange(latest[events[id].actor], id);
    if (previous != no_event) wait_for(previous, end(previous));
    if (events[id].follows_silence && last != no_event) wait_for(last, end(last));
    if (const EventId cause = events[id].cause; cause != no_event) {
      wait_for(cause, start[cause] + Measure::lead(events[cause], events[id]));
    }
    if (last == no_event || end(id) >= end(last)) last = id;
  }
  chain.clear();
  for (EventId id = last; id != no_event; id = held_up_by[id]) chain.push_back(id);
  std::ranges::reverse(chain);
  return last == no_event ? 0 : end(last);
}

}  // namespace

void Profile::Load::add(const Event& event) {
  ++events;
  time += event.duration();
  bytes += event.bytes;
}

double Profile::parallelism() const {
  if (critical_time > nanoseconds::zero()) {
    return static_cast<double>(work.time.count()) / static_cast<double>(critical_time.count());
  }
  return depth == 0 ? 0 : static_cast<double>(work.events) / static_cast<double>(depth);
}

Profile profile(const Computation& computation) {
  const std::vector<Event>& events = computation.events;
  Profile result;
  result.nodes.resize(computation.nodes);
  result.actors.resize(computation.actors.size());
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Profile::EdgeLoad> edges;
  for (EventId id = 0; id < events.size(); ++id) {
    const Event& event = events[id];
    result.elapsed = std::max(result.elapsed, event.end - events.front().start);
    result.work.add(event);
    result.nodes[event.node].add(event);
    result.actors[event.actor].load.add(event);
    result.actors[event.actor].example = id;
    if (event.cause == no_event) continue;
    const std::tuple key{events[event.cause].actor, event.actor, event.message_type};
    edges.try_emplace(key, Profile::EdgeLoad{id}).first->second.load.add(event);
  }
  for (const auto& entry : edges) result.edges.push_back(entry.second);
  std::ranges::stable_sort(result.actors, std::greater(), [](const Profile::ActorLoad& actor) {
    return std::pair(actor.load.time, actor.load.events);
  });
  std::ranges::stable_sort(result.edges, std::greater(), [](const Profile::EdgeLoad& edge) {
    return std::pair(edge.load.bytes, edge.load.events);
  });

  result.depth = longest_chain<ByCount>(computation, result.critical_path);
  if (result.work.time > nanoseconds::zero()) {
    result.critical_time = nanoseconds(longest_chain<ByTime>(computation, result.critical_path));
  }
  return result;
}

}  // namespace orrery::graph
