#include <orrery/graph/computation.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

namespace orrery::graph {
namespace {

double microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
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
  for (EventId id = 0; id < computation.events.size(); ++id) {
    const Computation::Event& event = computation.events[id];
    fmt::format_to(out,
                   ",\n"
                   R"({{"ph":"X","name":{0},"pid":{1},"tid":{1},"ts":{2:.3f},"dur":{3:.3f},)"
                   R"("args":{{"event":{4},"actor":{5},"actor_type":{6},"bytes":{7}}}}})",
                   names[event.message_type], event.node + 1, microseconds(event.start),
                   microseconds(event.duration()), id, event.actor, names[event.actor_type],
                   event.bytes);
    if (event.cause == no_event) continue;
    const auto arrow_end = [&](std::string_view phase, int node, std::chrono::nanoseconds time) {
      fmt::format_to(out,
                     ",\n"
                     R"({{"ph":{0},"cat":"message","name":{1},"id":{2},"pid":{3},"tid":{3},)"
                     R"("ts":{4:.3f}}})",
                     phase, names[event.message_type], id, node + 1, microseconds(time));
    };
    // An arrow has to start inside the slice that it belongs to.
    const Computation::Event& cause = computation.events[event.cause];
    const auto last_moment = std::max(cause.start, cause.end - std::chrono::nanoseconds(1));
    arrow_end(R"("s")", cause.node, std::clamp(event.sent, cause.start, last_moment));
    arrow_end(R"("f","bp":"e")", event.node, event.start);
  }
  return json + "\n]}\n";
}

}  // namespace orrery::graph
