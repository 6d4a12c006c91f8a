#include <orrery/graph/computation.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

namespace orrery::graph {
namespace {

using std::chrono::nanoseconds;

double microseconds(nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

/// An event as it is drawn.
struct Slice {
  nanoseconds start;
  nanoseconds duration;
  nanoseconds sent;  ///< Where the arrow that leads to it begins.
};

/// Perfetto sorts entries by time, gives each end of an arrow to the slice that is then open on its
/// track, and drops an arrow that ends before it begins. On the switch many events of a node share
/// one moment, so each is given at least a nanosecond of its own, and later ones make way.
std::vector<Slice> lay_out(const Computation& computation) {
  constexpr nanoseconds tick(1);
  std::vector<Slice> slices;
  slices.reserve(computation.events.size());
  std::vector<nanoseconds> free_from(computation.nodes, nanoseconds::min());
  for (const Computation::Event& event : computation.events) {
    Slice slice{std::max(event.start, free_from[event.node]), std::max(event.duration(), tick)};
    if (event.cause != no_event) {
      const Slice& cause = slices[event.cause];
      const nanoseconds into_cause = event.sent - computation.events[event.cause].start;
      slice.sent = cause.start + std::clamp(into_cause, nanoseconds(0), cause.duration - tick);
      slice.start = std::max(slice.start, slice.sent + tick);
    }
    free_from[event.node] = slice.start + slice.duration;
    slices.push_back(slice);
  }
  return slices;
}

}  // namespace

// Written as text, a line an entry: a document of millions of objects would not fit in memory.
std::string to_perfetto(const Computation& computation) {
  std::vector<std::string> names;
  names.reserve(computation.names.size());
  for (const std::string& name : computation.names) {
    names.push_back(
        nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  std::string json = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const auto out = std::back_inserter(json);
  for (int node = 0; node < computation.nodes; ++node) {
    fmt::format_to(out,
                   R"({0}{{"ph":"M","name":"process_name","pid":{1},"tid":{1},)"
                   R"("args":{{"name":"node {2}"}}}})",
                   node == 0 ? "\n" : ",\n", node + 1, node);  // Process 0 is the kernel's.
  }
  const std::vector<Slice> slices = lay_out(computation);
  for (EventId id = 0; id < computation.events.size(); ++id) {
    const Computation::Event& event = computation.events[id];
    const Slice& slice = slices[id];
    fmt::format_to(out,
                   ",\n"
                   R"({{"ph":"X","name":{0},"pid":{1},"tid":{1},"ts":{2:.3f},"dur":{3:.3f},)"
                   R"("args":{{"event":{4},"actor":{5},"actor_type":{6},"bytes":{7}}}}})",
                   names[event.message_type], event.node + 1, microseconds(slice.start),
                   microseconds(slice.duration), id, event.actor, names[event.actor_type],
                   event.bytes);
    if (event.cause == no_event) continue;
    const auto arrow_end = [&](std::string_view phase, int node, nanoseconds time) {
      fmt::format_to(out,
                     ",\n"
                     R"({{"ph":{0},"cat":"message","name":{1},"id":{2},"pid":{3},"tid":{3},)"
                     R"("ts":{4:.3f}}})",
                     phase, names[event.message_type], id, node + 1, microseconds(time));
    };
    arrow_end(R"("s")", computation.events[event.cause].node, slice.sent);
    arrow_end(R"("f","bp":"e")", event.node, slice.start);
  }
  return json + "\n]}\n";
}

}  // namespace orrery::graph
