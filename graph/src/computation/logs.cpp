// Between the logs of a run's nodes and its computation graph.

#include <orrery/graph/detail/trace_format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>

namespace orrery::graph {

std::string Computation::actor_name(const Event& event) const {
  return fmt::format("{}#{}", names.at(event.actor_type), event.actor);
}

namespace detail {
namespace {

using std::chrono::nanoseconds;

// The position of `item` in `list`, to which it is added if it is new.
template <class T>
std::uint32_t intern(const T& item, std::vector<T>& list, std::map<T, std::uint32_t>& positions) {
  const auto [entry, is_new] = positions.try_emplace(item, static_cast<std::uint32_t>(list.size()));
  if (is_new) list.push_back(item);
  return entry->second;
}

class Merger {
 public:
  explicit Merger(const std::vector<NodeLog>& logs) : logs_(logs), nodes_(logs.size()) {}

  Computation merge() {
    result_.nodes = static_cast<int>(logs_.size());
    std::map<std::string, std::uint32_t> names;
    for (int node = 0; node < result_.nodes; ++node) {
      for (const std::string& name : logs_[node].names) {
        nodes_[node].names.push_back(intern(name, result_.names, names));
      }
      offer(node);
    }
    while (!ready_.empty()) {
      const int node = ready_.top().second;
      ready_.pop();
      take(node);
    }
    for (int node = 0; node < result_.nodes; ++node) {
      result_.complete &= logs_[node].complete && head(node) == nullptr;
    }
    return std::move(result_);
  }

 private:
  struct Progress {
    std::vector<std::uint32_t> names;
    std::vector<EventId> ids;                   // Of the events that have been taken.
    std::multimap<std::uint32_t, int> awaited;  // Nodes whose next event one of ours causes.
  };
  using Ready = std::pair<std::int64_t, int>;

  const EventRecord* head(int node) const {
    const std::size_t next = nodes_[node].ids.size();
    return next < logs_[node].events.size() ? &logs_[node].events[next] : nullptr;
  }

  void offer(int node) {
    const EventRecord* record = head(node);
    if (record == nullptr) return;
    const Origin& origin = record->origin;
    if (origin.node >= 0 && origin.event >= nodes_[origin.node].ids.size()) {
      nodes_[origin.node].awaited.emplace(origin.event, node);
    } else {
      ready_.emplace(record->start, node);
    }
  }

  void take(int node) {
    const EventRecord& record = *head(node);
    const Origin& origin = record.origin;
    Progress& progress = nodes_[node];
    result_.events.push_back(
        {.actor = intern(record.actor, result_.actors, actors_),
         .actor_type = progress.names[record.actor_type],
         .message_type = progress.names[record.message_type],
         .node = node,
         .cause = origin.node < 0 ? no_event : nodes_[origin.node].ids[origin.event],
         .ordinal = origin.ordinal,
         .bytes = record.bytes,
         .sent = nanoseconds(record.sent),
         .start = nanoseconds(record.start),
         .end = nanoseconds(std::max(record.start, record.end)),
         .follows_silence = origin.node == Origin::silence});
    progress.ids.push_back(static_cast<EventId>(result_.events.size() - 1));
    while (!progress.awaited.empty() && progress.awaited.begin()->first < progress.ids.size()) {
      offer(progress.awaited.extract(progress.awaited.begin()).mapped());
    }
    offer(node);
  }

  const std::vector<NodeLog>& logs_;
  std::vector<Progress> nodes_;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready_;
  std::map<Computation::Actor, std::uint32_t> actors_;
  Computation result_;
};

}  // namespace

Computation merge(const std::vector<NodeLog>& logs) { return Merger(logs).merge(); }

std::vector<NodeLog> split(const Computation& computation) {
  std::vector<NodeLog> logs(computation.nodes,
                            {.names = computation.names, .complete = computation.complete});
  std::vector<std::uint32_t> position_on_node;
  for (const Computation::Event& event : computation.events) {
    Origin origin{.node = event.follows_silence ? Origin::silence : Origin::outside,
                  .ordinal = event.ordinal};
    if (event.cause != no_event) {
      origin.event = position_on_node.at(event.cause);
      origin.node = computation.events[event.cause].node;
    }
    std::vector<EventRecord>& records = logs.at(event.node).events;
    position_on_node.push_back(static_cast<std::uint32_t>(records.size()));
    records.push_back({.actor_type = event.actor_type,
                       .message_type = event.message_type,
                       .origin = origin,
                       .actor = computation.actors.at(event.actor),
                       .bytes = event.bytes,
                       .sent = event.sent.count(),
                       .start = event.start.count(),
                       .end = event.end.count()});
  }
  return logs;
}

}  // namespace detail
}  // namespace orrery::graph
