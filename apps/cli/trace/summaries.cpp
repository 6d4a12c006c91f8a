#include "cli/trace/summaries.hpp"

#include <orrery/graph/profile.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace trace {
namespace {

using namespace orrery::graph;
using cli::Summary;
using Event = Computation::Event;
using Table = std::vector<Summary>;

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

Summary with_load(Summary& row, const Profile::Load& load) {
  return row.add("events", load.events).add("seconds", seconds(load.time)).add("bytes", load.bytes);
}

// The critical path by kind of event, for it may be millions of events long.
Table critical_handlers(const Computation& computation, const Profile& measured, std::size_t top) {
  using Handler = std::pair<std::uint32_t, std::uint32_t>;
  std::map<Handler, Profile::Load> loads;
  for (const EventId id : measured.critical_path) {
    const Event& event = computation.events[id];
    loads[{event.actor_type, event.message_type}].add(event);
  }
  std::vector<std::pair<Handler, Profile::Load>> ranked(loads.begin(), loads.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
    return std::pair(entry.second.time, entry.second.events);
  });
  ranked.resize(std::min(top, ranked.size()));
  Table table;
  for (const auto& [handler, load] : ranked) {
    table.push_back(with_load(Summary()
                                  .add("actor_type", computation.names[handler.first])
                                  .add("message", computation.names[handler.second]),
                              load));
  }
  return table;
}

}  // namespace

Summary summarise(const Computation& computation, std::size_t top) {
  Profile measured = profile(computation);
  measured.actors.resize(std::min(top, measured.actors.size()));
  measured.edges.resize(std::min(top, measured.edges.size()));
  Table nodes;
  for (const Profile::Load& load : measured.nodes) {
    nodes.push_back(with_load(Summary().add("node", nodes.size()), load));
  }
  Table actors;
  for (const auto& [example, load] : measured.actors) {
    const Event& event = computation.events[example];
    actors.push_back(with_load(
        Summary().add("actor", computation.actor_name(event)).add("node", event.node), load));
  }
  Table edges;
  for (const auto& [example, load] : measured.edges) {
    const Event& event = computation.events[example];
    edges.push_back(
        with_load(Summary()
                      .add("from", computation.actor_name(computation.events[event.cause]))
                      .add("to", computation.actor_name(event))
                      .add("message", computation.names[event.message_type]),
                  load));
  }
  return Summary()
      .add("complete", computation.complete)
      .add("nodes", computation.nodes)
      .add("actors", computation.actors.size())
      .add("events", measured.work.events)
      .add("bytes", measured.work.bytes)
      .add("elapsed_seconds", seconds(measured.elapsed))
      .add("work_seconds", seconds(measured.work.time))
      .add("critical_path_seconds", seconds(measured.critical_time))
      .add("critical_path_events", measured.critical_path.size())
      .add("depth", measured.depth)
      .add("parallelism", measured.parallelism())
      .add("on_critical_path", critical_handlers(computation, measured, top))
      .add("load_by_node", nodes)
      .add("heaviest_actors", actors)
      .add("heaviest_edges", edges);
}

Summary summarise(const Computation& computation, const Snapshot& snapshot) {
  Table actors;
  for (const auto& [version, event] : snapshot.actors) {
    actors.push_back(Summary()
                         .add("actor", snapshot.name(computation, actors.size()))
                         .add("node", computation.events[event].node)
                         .add("version", version));
  }
  Table messages;
  for (const EventId id : snapshot.messages) {
    const Event& event = computation.events[id];
    const bool has_sender = event.cause != no_event;
    messages.push_back(
        Summary()
            .add("message", snapshot.name(computation, actors.size() + messages.size()))
            .add("from", has_sender ? computation.actor_name(computation.events[event.cause]) : "")
            .add("to", computation.actor_name(event))
            .add("bytes", event.bytes));
  }
  return Summary().add("actors", actors).add("messages", messages);
}

Summary summarise(const Computation& computation, const StructuredTransformation& transformation) {
  const auto& [first, last, inherits] = transformation;
  Table heirs;
  for (const std::vector<std::uint32_t>& parts : inherits) {
    std::vector<std::string> ancestors;
    ancestors.reserve(parts.size());
    for (const std::uint32_t part : parts) ancestors.push_back(first.name(computation, part));
    heirs.push_back(
        Summary().add("heir", last.name(computation, heirs.size())).add("of", ancestors));
  }
  const Summary before = summarise(computation, first);
  const Summary after = summarise(computation, last);
  Summary summary;
  summary.add("inheritance", heirs);
  const std::string text = fmt::format("At the first cut:\n{}\nAt the last cut:\n{}\n{}",
                                       before.text(), after.text(), summary.text());
  summary.add("first", before).add("last", after).set_text(text);
  return summary;
}

}  // namespace trace
