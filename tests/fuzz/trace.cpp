#include <orrery/graph/profile.hpp>

#include "fuzz/targets.hpp"

bool fuzz::trace(std::string_view input) {
  using namespace orrery::graph;
  Computation computation;
  try {
    computation = read_trace(scratch().write("run.trace", input));
  } catch (const TraceError& error) {
    return refused(error, "run.trace");
  }
  for (std::size_t id = 0; id < computation.events.size(); ++id) {
    const EventId cause = computation.events[id].cause;
    expect(cause == no_event || cause < id, "an event follows its cause");
  }
  if (computation.nodes > 100) return true;
  expect(profile(computation).work.events == computation.events.size(), "every event is counted");
  expect(!to_perfetto(computation).empty() && !to_dot(computation).empty(), "it can be drawn");
  const Computation again = read_trace(scratch().write("again.trace", to_trace(computation)));
  expect(again.events.size() == computation.events.size(), "no event is lost in writing it again");
  return true;
}
