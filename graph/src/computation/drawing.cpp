// Computations, and their cuts, as DOT.

#include <orrery/graph/cut.hpp>
#include <orrery/graph/profile.hpp>

#include <fmt/format.h>

#include <utility>

#include "dot.hpp"

namespace orrery::graph {
namespace {

using Event = Computation::Event;

// A template's name can run to hundreds of letters, and stretch the whole picture. Its end is kept
// for the number that tells it from others.
std::string shortened(const std::string& name) {
  constexpr std::size_t head = 32;
  constexpr std::size_t tail = 12;
  if (name.size() <= head + tail + 3) return name;
  const auto letter_from = [&](std::size_t at) {
    while (at < name.size() && (name[at] & 0xc0) == 0x80) ++at;  // Within a letter of UTF-8.
    return at;
  };
  return name.substr(0, letter_from(head)) + "..." + name.substr(letter_from(name.size() - tail));
}

std::string vertex_of(const Computation& computation, const Snapshot& snapshot, std::size_t part,
                      std::string_view prefix) {
  if (part >= snapshot.actors.size()) return fmt::format("{}m{}", prefix, part);
  return fmt::format("{}a{}", prefix, computation.events[snapshot.actors[part].event].actor);
}

std::string statements(const Computation& computation, const Snapshot& snapshot,
                       std::string_view prefix) {
  std::string dot;
  for (std::size_t part = 0; part < snapshot.size(); ++part) {
    const std::string vertex = vertex_of(computation, snapshot, part, prefix);
    const std::string name = shortened(snapshot.name(computation, part));
    if (part < snapshot.actors.size()) {
      dot += fmt::format(
          "  {} [label={}];\n", vertex,
          dot_string(fmt::format("{}\nversion {}", name, snapshot.actors[part].version)));
    } else {
      const Event& event = computation.events[snapshot.messages[part - snapshot.actors.size()]];
      dot += fmt::format("  {} [label={}, {}];\n", vertex, dot_string(name), dot_message_style);
      dot += fmt::format("  {} -> {}a{} [style=bold];\n", vertex, prefix, event.actor);
    }
  }
  return dot;
}

}  // namespace

std::string to_dot(const Computation& computation) {
  const std::vector<Event>& events = computation.events;
  std::vector<EventId> critical_before(events.size(), no_event);
  std::vector<bool> critical(events.size());
  EventId before = no_event;
  for (const EventId id : profile(computation).critical_path) {
    critical[id] = true;
    critical_before[id] = std::exchange(before, id);
  }

  std::string dot = "digraph computation {\n";
  std::vector<EventId> latest(computation.actors.size(), no_event);
  const auto colour = [](bool is_critical) { return is_critical ? "red" : "black"; };
  for (EventId id = 0; id < events.size(); ++id) {
    const Event& event = events[id];
    dot += fmt::format(
        "  e{} [label={}, color={}];\n", id,
        dot_string(fmt::format("{}\nevent {}, node {}", shortened(computation.actor_name(event)),
                               id, event.node)),
        colour(critical[id]));
    if (event.cause != no_event) {
      dot += fmt::format("  e{} -> e{} [label={}, color={}];\n", event.cause, id,
                         dot_string(shortened(computation.names[event.message_type])),
                         colour(critical_before[id] == event.cause));
    }
    if (const EventId previous = std::exchange(latest[event.actor], id); previous != no_event) {
      dot += fmt::format("  e{} -> e{} [style=dashed, color={}];\n", previous, id,
                         colour(critical_before[id] == previous));
    }
  }
  return dot + "}\n";
}

std::string to_dot(const Computation& computation, const Snapshot& snapshot) {
  return "digraph configuration {\n" + statements(computation, snapshot, "") + "}\n";
}

std::string to_dot(const Computation& computation, const StructuredTransformation& transformation) {
  const auto& [first, last, inherits] = transformation;
  std::string dot = "digraph transformation {\n  rankdir=LR;\n";
  for (const auto& [side, name] : {std::pair{&first, "first"}, {&last, "last"}}) {
    dot += fmt::format("subgraph cluster_{0} {{\n  label={0};\n{1}}}\n", name,
                       statements(computation, *side, fmt::format("{}_", name)));
  }
  for (std::size_t heir = 0; heir < inherits.size(); ++heir) {
    for (const std::uint32_t ancestor : inherits[heir]) {
      dot += fmt::format("  {} -> {} [style=dashed, color=gray];\n",
                         vertex_of(computation, first, ancestor, "first_"),
                         vertex_of(computation, last, heir, "last_"));
    }
  }
  return dot + "}\n";
}

}  // namespace orrery::graph
