#include <orrery/graph/computation.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "support/catch.hpp"

namespace {

using namespace orrery::graph;
using nlohmann::json;
using std::chrono::nanoseconds;

/// Most events take no time and share their moment, as on the switch. The last node's clock is
/// behind, as another host's may be.
Computation crowded(int nodes) {
  Computation computation{.nodes = nodes, .names = {"Any"}, .actors = {{}}};
  std::mt19937 random(nodes);
  nanoseconds now(1000);
  for (EventId id = 0; id < 200; ++id) {
    Computation::Event event{.node = static_cast<int>(random() % nodes)};
    if (id > 0) {
      event.cause = id - 1 - static_cast<EventId>(random() % std::min(id, 6U));
      event.sent = computation.events[event.cause].end;
    }
    const nanoseconds duration(random() % 5 == 0 ? 40 : 0);
    event.start = now - nanoseconds(event.node == nodes - 1 ? 500 : 0);
    event.end = event.start + duration;
    now += duration;
    computation.events.push_back(event);
  }
  return computation;
}

long long ticks(const json& time) { return std::llround(time.get<double>() * 1000); }

/// The event at the start of each arrow, by that at its end, where that does not depend on the
/// order of equal times: one slice alone is open at each end, and the start comes first.
std::map<EventId, EventId> arrows_in(const json& entries) {
  const auto slice_at = [&](const json& end) {
    std::vector<EventId> open;
    for (const json& entry : entries) {
      if (entry["ph"] != "X" || entry["tid"] != end["tid"]) continue;
      const long long since = ticks(end["ts"]) - ticks(entry["ts"]);
      if (since >= 0 && since < ticks(entry["dur"])) open.push_back(entry["args"]["event"]);
    }
    return open.size() == 1 ? open.front() : no_event;
  };
  std::map<EventId, json> starts;
  std::map<EventId, EventId> arrows;
  for (const json& entry : entries) {
    if (entry["ph"] == "s") starts[entry["id"]] = entry;
    if (entry["ph"] != "f") continue;
    const json& start = starts.at(entry["id"]);
    if (start["ts"] < entry["ts"]) arrows[slice_at(entry)] = slice_at(start);
  }
  return arrows;
}

TEST_CASE("every arrow for Perfetto leads from an event's cause to that event") {
  const Computation computation = crowded(GENERATE(1, 2, 3, 5));
  std::map<EventId, EventId> causes;
  for (EventId id = 1; id < computation.events.size(); ++id) {
    causes[id] = computation.events[id].cause;
  }
  CHECK((arrows_in(json::parse(to_perfetto(computation))["traceEvents"]) == causes));
}

}  // namespace
