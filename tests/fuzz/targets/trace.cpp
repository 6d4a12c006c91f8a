#include <orrery/graph/cut.hpp>
#include <orrery/graph/profile.hpp>

#include "fuzz/targets.hpp"

bool fuzz::trace(std::string_view input) {
  using namespace orrery::graph;
  Computation computation;
  try {
    computation = read_trace(scratch().write("run.trace", input));
  } catch (const TraceError& error) {
    return refused(error, "run.trace");
  } catch (const std::bad_alloc&) {
    return true;  // A run of a million nodes may have ended before the second wrote anything.
  }
  for (std::size_t id = 0; id < computation.events.size(); ++id) {
    const EventId cause = computation.events[id].cause;
    expect(cause == no_event || cause < id, "an event follows its cause");
  }
  if (computation.nodes > 100) return true;
  expect(profile(computation).work.events == computation.events.size(), "every event is counted");
  expect(!to_perfetto(computation).empty() && !to_dot(computation).empty(), "it can be drawn");
  const std::size_t events = computation.events.size();
  const StructuredTransformation change = transformation(
      computation, Cut::after(computation, events / 3), Cut::after(computation, 2 * events / 3));
  expect(!to_dot(computation, change).empty(), "it can be cut");
  const Computation again = read_trace(scratch().write("again.trace", to_trace(computation)));
  expect(again.events.size() == events, "no event is lost in writing it again");
  return true;
}
