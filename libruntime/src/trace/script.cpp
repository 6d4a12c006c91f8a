#include "trace/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace orrery::detail {

using namespace graph::detail;

const EventRecord* Script::Part::next_event() const {
  return events_done < ids.size() ? &log.events[events_done] : nullptr;
}

const InputRecord* Script::Part::next_input() const {
  return inputs_done < log.inputs.size() ? &log.inputs[inputs_done] : nullptr;
}

Script::Script(const std::filesystem::path& file) : file_(file.string()) {
  auto [fabric, logs] = read_recording(file);
  fabric_text_ = std::move(fabric);
  if (!fabric_text_.empty()) {
    fabric_ = graph::parse_fabric(fabric_text_, static_cast<int>(logs.size()));
  }
  const graph::Computation computation = merge(logs);
  is_complete_ = computation.complete;
  for (NodeLog& log : logs) parts_.push_back({.log = std::move(log)});
  for (graph::EventId id = 0; id < computation.events.size(); ++id) {
    parts_[computation.events[id].node].ids.push_back(id);
  }
  drop_what_has_no_cause();
}

// A file that was cut short may tell of a message and not of its sender. That node's part ends
// there, and so may the parts of those that it would have sent to.
void Script::drop_what_has_no_cause() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Part& part : parts_) {
      std::vector<InputRecord>& inputs = part.log.inputs;
      const auto first = std::ranges::find_if(inputs, [&](const InputRecord& input) {
        const Origin& origin = input.origin;
        return input.events_before > part.ids.size() ||
               (origin.node >= 0 && origin.event >= parts_[origin.node].ids.size());
      });
      if (first == inputs.end()) continue;
      part.ids.resize(std::min<std::size_t>(part.ids.size(), first->events_before));
      inputs.erase(first, inputs.end());
      changed = true;
    }
  }
}

std::string Script::describe(const Origin& origin) const {
  if (origin.node < 0) return "";
  const std::vector<graph::EventId>& ids = parts_[origin.node].ids;
  if (origin.event >= ids.size()) return fmt::format(" from node {}", origin.node);
  return fmt::format(" (message {} of event {})", origin.ordinal, ids[origin.event]);
}

std::string Script::describe(const EventRecord& event,
                             const std::vector<std::string>& names) const {
  const graph::Computation::Actor& actor = event.actor;
  std::string name = names[event.actor_type];
  if (actor.host != 0) {
    name += actor.index == actor.no_index ? fmt::format(" {}", actor.host)
                                          : fmt::format(" {}[{}]", actor.host, actor.index);
  }
  return fmt::format("{} takes {}{}", name, names[event.message_type], describe(event.origin));
}

graph::EventId Script::next_id(int node) const {
  const Part& part = parts_[node];
  return part.next_event() != nullptr ? part.ids[part.events_done] : graph::no_event;
}

std::string Script::divergence(int node, const std::string& instead) const {
  const Part& part = parts_[node];
  const EventRecord* const event = part.next_event();
  return fmt::format(
      "the replay diverges from {} {}, on node {}\n  recorded: {}\n  replayed: {}\n"
      "Replay the same program with the same arguments and input",
      file_, event ? fmt::format("at event {}", next_id(node)) : "after its last event", node,
      event ? describe(*event, part.log.names) : "nothing more", instead);
}

std::string Script::divergence_at_silence(bool is_awaited) const {
  const auto is_overdue = [&](int node) {
    const Part& part = parts_[node];
    const InputRecord* const input = part.next_input();
    if (input != nullptr && input->events_before <= part.events_done) {
      const Origin& origin = input->origin;
      return origin.node < 0 || origin.event < parts_[origin.node].events_done;
    }
    // What follows a silence is the runtime's doing if it was awaited, or else a new root task.
    const EventRecord* const event = part.next_event();
    return event != nullptr && (event->origin.node != Origin::silence ||
                                (!is_awaited && part.log.names[event->actor_type] != "root"));
  };
  const auto first_where = [&](const auto& condition) {
    int first = -1;
    for (int node = 0; node < nodes(); ++node) {
      if (condition(node) && (first < 0 || next_id(node) < next_id(first))) first = node;
    }
    return first;
  };
  const auto held = [&](int node) {
    return parts_[node].first_held ? parts_[node].first_held() : std::string();
  };

  if (const int node = first_where(is_overdue); node >= 0) {
    const std::string other = held(node);
    return divergence(node, other.empty() ? "that never comes" : "that never comes, but " + other);
  }
  const int node = first_where([&](int each) { return !held(each).empty(); });
  return node < 0 ? "" : divergence(node, held(node));
}

}  // namespace orrery::detail
