#include <orrery/graph/detail/trace_format.hpp>
#include <orrery/io/input_file.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

namespace orrery::graph {
namespace {

using namespace detail;

constexpr int max_nodes = 1 << 20;
constexpr std::size_t max_bytes = std::size_t{16} << 30U;
// 146 years. It bounds the durations of all events together too, so no sum of them overflows.
constexpr std::int64_t max_time = std::int64_t{1} << 62;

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

void append_text(std::string& bytes, std::string_view text) {
  bytes.append(text).append(padded(text.size()) - text.size(), '\0');
}

std::optional<std::string> take_text(std::string_view& bytes, std::size_t length) {
  if (bytes.size() < padded(length)) return std::nullopt;
  std::string text(bytes.substr(0, length));
  bytes.remove_prefix(padded(length));
  return text;
}

bool is_no_trace(std::string_view bytes) {
  return peek<decltype(TraceHeader::magic)>(bytes) != TraceHeader().magic;
}

/// Only the first few, if those show that it is no trace.
std::string bytes_in(const std::filesystem::path& path) try {
  io::InputFile file(path);
  std::string bytes = file.read_up_to(sizeof(TraceHeader));
  if (is_no_trace(bytes)) return bytes;
  const std::size_t room = max_bytes - bytes.size();
  const bool may_fit = file.remaining().value_or(0) <= room;
  if (may_fit) bytes = std::move(file.read_up_to(room).insert(0, bytes));
  if (!may_fit || file.stream().peek() != EOF) file.refuse("a trace may have 16 GiB");
  return bytes;
} catch (const io::InputError& error) {
  throw TraceError(fmt::format("cannot read {}", error.what()));
}

// Running out of bytes is how a trace may end. Bytes that make no sense are an error.
class TraceReader {
 public:
  explicit TraceReader(const std::filesystem::path& file)
      : name_(file.string()), bytes_(bytes_in(file)) {}

  Recording read() {
    std::string_view rest = bytes_;
    const auto header = take<TraceHeader>(rest);
    if (!header || is_no_trace(bytes_)) {
      throw TraceError(
          fmt::format("{} is not a trace; a program writes one if given --trace FILE", name_));
    }
    if (header->version != TraceHeader().version) {
      throw TraceError(fmt::format("{} is a trace of version {}, and this Orrery reads version {}",
                                   name_, header->version, TraceHeader().version));
    }
    const std::optional<std::string> fabric = take_text(rest, header->fabric_length);
    require(fabric.has_value(), rest, "it ends within its header");
    std::map<int, NodeLog> logs;
    while (const auto block = peek<BlockHeader>(rest)) {
      if (logs.empty()) nodes_ = std::min(block->nodes, max_nodes);
      require(
          starts_block(rest) && block->nodes == nodes_ && block->node >= 0 && block->node < nodes_,
          rest, "a block should begin here");
      rest.remove_prefix(sizeof(BlockHeader));
      read_records(rest, logs[block->node]);
      while (!rest.empty() && !starts_block(rest)) {
        rest.remove_prefix(std::min<std::size_t>(8, rest.size()));
      }
    }
    Recording recording{fabric.value_or(""), std::vector<NodeLog>(nodes_)};
    for (auto& [node, log] : logs) recording.logs[node] = std::move(log);
    return recording;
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

  static bool starts_block(std::string_view rest) {
    return peek<decltype(BlockHeader::magic)>(rest) == BlockHeader().magic;
  }

  void read_records(std::string_view& rest, NodeLog& log) {
    while (rest.size() >= sizeof(BlockHeader::magic) && !starts_block(rest)) {
      if (!read_record(rest, log)) return;
    }
  }

  // Returns whether another may follow.
  bool read_record(std::string_view& rest, NodeLog& log) {
    const std::string_view record = rest;
    switch (*peek<RecordKind>(rest)) {
      case RecordKind::none:
        return false;
      case RecordKind::farewell:
        log.complete = true;
        return false;
      case RecordKind::name: {
        const auto name = take_text(rest, take<NameRecord>(rest)->length);
        if (name) log.names.push_back(*name);
        return name.has_value();
      }
      case RecordKind::event: {
        const auto event = take<EventRecord>(rest);
        if (!event) return false;
        require(makes_sense(*event, log), record,
                "an event's names, cause or times are impossible");
        work_ += std::max<std::int64_t>(event->end - event->start, 0);
        require(work_ < max_time, record, "the events together last more than 146 years");
        log.events.push_back(*event);
        return true;
      }
      case RecordKind::input: {
        const auto input = take<InputRecord>(rest);
        if (!input) return false;
        require(input->source <= InputRecord::Source::caf && input->origin.node < nodes_ &&
                    input->events_before <= log.events.size(),
                record, "an input's source is impossible");
        log.inputs.push_back(*input);
        return true;
      }
      case RecordKind::clock: {
        const auto reading = take<ClockRecord>(rest);
        if (reading) log.clock.push_back(reading->time);
        return reading.has_value();
      }
    }
    require(false, record, "a record should begin here");
    return false;
  }

  std::string name_;
  std::string bytes_;
  int nodes_ = 1;
  std::int64_t work_ = 0;
};

}  // namespace

Recording detail::read_recording(const std::filesystem::path& file) {
  return TraceReader(file).read();
}

std::string detail::head_of_trace(std::string_view fabric) {
  std::string bytes;
  append(bytes, TraceHeader{.fabric_length = static_cast<std::uint32_t>(fabric.size())});
  append_text(bytes, fabric);
  return bytes;
}

Computation read_trace(const std::filesystem::path& file) {
  return merge(read_recording(file).logs);
}

std::string to_trace(const Computation& computation) {
  std::string bytes = head_of_trace("");
  int node = 0;
  for (const NodeLog& log : split(computation)) {
    append(bytes, BlockHeader{.node = node++, .nodes = computation.nodes});
    for (const std::string& name : log.names) {
      append(bytes, NameRecord{.length = static_cast<std::uint32_t>(name.size())});
      append_text(bytes, name);
    }
    for (const EventRecord& event : log.events) append(bytes, event);
    if (log.complete) append(bytes, FarewellRecord{});
  }
  return bytes;
}

}  // namespace orrery::graph
