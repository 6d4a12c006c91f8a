#include <orrery/graph/detail/trace_format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "read_file.hpp"

namespace orrery::graph {
namespace {

using namespace detail;

// Both are far beyond any run.
constexpr int max_nodes = 1 << 20;
constexpr std::int64_t max_time = std::int64_t{1} << 56;

template <class Record>
std::optional<Record> peek(std::string_view bytes) {
  if (bytes.size() < sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(static_cast<void*>(&record), bytes.data(), sizeof(Record));
  return record;
}

template <class Record>
std::optional<Record> take(std::string_view& bytes) {
  const auto record = peek<Record>(bytes);
  if (record) bytes.remove_prefix(sizeof(Record));
  return record;
}

template <class Record>
void append(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof(Record));
}

// Running out of bytes is how a trace may end. Bytes that make no sense are an error.
class TraceReader {
 public:
  explicit TraceReader(const std::filesystem::path& file)
      : name_(file.string()), bytes_(read_file<TraceError>(file)) {}

  std::vector<NodeLog> read() {
    std::string_view rest = bytes_;
    const auto header = take<TraceHeader>(rest);
    if (!header || header->magic != TraceHeader().magic) {
      throw TraceError(
          fmt::format("{} is not a trace; a program writes one if given --trace FILE", name_));
    }
    if (header->version != TraceHeader().version) {
      throw TraceError(fmt::format("{} is a trace of version {}, and this Orrery reads version {}",
                                   name_, header->version, TraceHeader().version));
    }
    nodes_ = header->nodes;
    require(nodes_ > 0 && nodes_ <= max_nodes, bytes_, "the number of nodes is impossible");
    std::vector<NodeLog> logs(nodes_);
    while (const auto block = peek<BlockHeader>(rest)) {
      require(block->magic == BlockHeader().magic && block->node >= 0 && block->node < nodes_, rest,
              "a block should begin here");
      rest.remove_prefix(sizeof(BlockHeader));
      const std::string_view records = rest.substr(0, block->size);
      read_records(records, logs[block->node]);
      rest.remove_prefix(records.size());
    }
    return logs;
  }

 private:
  void require(bool condition, std::string_view at, std::string_view otherwise) const {
    if (condition) return;
    throw TraceError(
        fmt::format("{} is damaged at byte {}: {}", name_, at.data() - bytes_.data(), otherwise));
  }

  bool makes_sense(const EventRecord& event, const NodeLog& log) const {
    return std::max(event.actor_type, event.message_type) < log.names.size() &&
           event.origin.node < nodes_ && std::min({event.sent, event.start, event.end}) >= 0 &&
           std::max({event.sent, event.start, event.end}) < max_time;
  }

  void read_records(std::string_view rest, NodeLog& log) const {
    while (const auto kind = peek<RecordKind>(rest)) {
      const std::string_view record = rest;
      if (*kind == RecordKind::event) {
        const auto event = take<EventRecord>(rest);
        if (!event) return;
        require(makes_sense(*event, log), record,
                "an event's names, cause or times are impossible");
        log.events.push_back(*event);
      } else if (*kind == RecordKind::name) {
        const auto name = take<NameRecord>(rest);
        if (!name || rest.size() < name->padded_length()) return;
        log.names.emplace_back(rest.substr(0, name->length));
        rest.remove_prefix(name->padded_length());
      } else {
        require(*kind == RecordKind::none || *kind == RecordKind::farewell, record,
                "a record should begin here");
        log.complete = *kind == RecordKind::farewell;
        return;
      }
    }
  }

  std::string name_;
  std::string bytes_;
  int nodes_ = 0;
};

}  // namespace

Computation read_trace(const std::filesystem::path& file) {
  const std::vector<NodeLog> logs = TraceReader(file).read();
  return merge(logs);
}

std::string to_trace(const Computation& computation) {
  std::string bytes;
  append(bytes, TraceHeader{.nodes = computation.nodes});
  int node = 0;
  for (const NodeLog& log : split(computation)) {
    std::string records;
    for (const std::string& name : log.names) {
      const NameRecord record{.length = static_cast<std::uint32_t>(name.size())};
      append(records, record);
      records.append(name).append(record.padded_length() - name.size(), '\0');
    }
    for (const EventRecord& event : log.events) append(records, event);
    if (log.complete) append(records, FarewellRecord{});
    append(bytes, BlockHeader{.node = node++, .size = records.size()});
    bytes += records;
  }
  return bytes;
}

}  // namespace orrery::graph
