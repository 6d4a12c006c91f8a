#pragma once

#include <orrery/graph/computation.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The layout of a trace file: a header, then blocks, each of which holds records of one node.
namespace orrery::graph::detail {

static_assert(std::endian::native == std::endian::little, "traces are little-endian");

/// A text is followed by zeros up to a multiple of 8 bytes.
constexpr std::size_t padded(std::size_t length) { return (length + 7) / 8 * 8; }

/// Followed by the text of the fabric, if the run was on the switch.
struct TraceHeader {
  std::array<char, 8> magic{'O', 'R', 'R', 'T', 'R', 'A', 'C', 'E'};
  std::uint32_t version = 1;
  std::uint32_t fabric_length = 0;
};

/// A block ends at a record of kind `none`, or at the next block. A reader finds that by its magic,
/// because a node may have died while it was appending a block.
struct BlockHeader {
  std::array<char, 8> magic{'O', 'R', 'R', 'B', 'L', 'O', 'C', 'K'};
  std::int32_t node = 0;
  std::int32_t nodes = 1;
};

/// The first word of a record. It is written last, so that a crash leaves no half of a record.
enum class RecordKind : std::uint32_t { none, name, event, farewell, input, clock };

/// Followed by the text. A node numbers its names from 0.
struct NameRecord {
  RecordKind kind = RecordKind::name;
  std::uint32_t length = 0;
};

/// Says that a node came to its end in good order.
struct FarewellRecord {
  RecordKind kind = RecordKind::farewell;
  std::uint32_t unused = 0;
};

/// Which message of which event. A node numbers its events from 0.
struct Origin {
  static constexpr std::int32_t outside = -1;  ///< As `node`: no event has sent it.
  static constexpr std::int32_t silence = -2;  ///< As `node`: it waited for all earlier events.

  std::int32_t node = outside;
  std::uint32_t event = 0;
  std::uint32_t ordinal = 0;

  auto operator<=>(const Origin&) const = default;
};

struct EventRecord {
  RecordKind kind = RecordKind::event;
  std::uint32_t actor_type = 0;
  std::uint32_t message_type = 0;
  Origin origin;
  Computation::Actor actor;
  std::uint64_t bytes = 0;
  std::int64_t sent = 0;  ///< Nanoseconds, like the other two.
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// What a node's loop took next. Given these, and the clock's readings, it does the same again.
struct InputRecord {
  enum class Source : std::uint32_t { message, timer, portal, caf };

  RecordKind kind = RecordKind::input;
  Source source = Source::message;
  Origin origin;  ///< Of the message, or of the setting of the timer.
  std::uint32_t events_before = 0;
};

/// What the program was told when it asked for the time.
struct ClockRecord {
  RecordKind kind = RecordKind::clock;
  std::uint32_t unused = 0;
  std::int64_t time = 0;
};

static_assert(sizeof(TraceHeader) == 16 && sizeof(BlockHeader) == 16 && sizeof(EventRecord) == 72 &&
              sizeof(InputRecord) == 24 && sizeof(ClockRecord) == 16);

/// What one node has recorded.
struct NodeLog {
  std::vector<std::string> names;
  std::vector<EventRecord> events;
  std::vector<InputRecord> inputs;
  std::vector<std::int64_t> clock;
  bool complete = false;
};

/// All that a file holds.
struct Recording {
  std::string fabric;
  std::vector<NodeLog> logs;
};

Recording read_recording(const std::filesystem::path& file);
/// The bytes that come before the first block.
std::string head_of_trace(std::string_view fabric);

/// Joins the logs into one graph. An event whose cause is missing ends its node's log.
Computation merge(const std::vector<NodeLog>& logs);
std::vector<NodeLog> split(const Computation& computation);

}  // namespace orrery::graph::detail
