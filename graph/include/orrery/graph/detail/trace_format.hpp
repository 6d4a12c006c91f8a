#pragma once

#include <orrery/graph/computation.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

// The layout of a trace file: a header, then blocks, each of which holds records of one node.
namespace orrery::graph::detail {

static_assert(std::endian::native == std::endian::little, "traces are little-endian");

struct TraceHeader {
  std::array<char, 8> magic{'O', 'R', 'R', 'T', 'R', 'A', 'C', 'E'};
  std::uint32_t version = 1;
  std::int32_t nodes = 1;
};

struct BlockHeader {
  std::array<char, 4> magic{'N', 'O', 'D', 'E'};
  std::int32_t node = 0;
  std::uint64_t size = 0;  ///< Of the records that follow, and the zeros after them.
};

/// The first word of a record. It is written last, so that a crash leaves no half of a record.
enum class RecordKind : std::uint32_t { none, name, event, farewell };

/// Followed by the text, and zeros up to a multiple of 8 bytes. A node numbers its names from 0.
struct NameRecord {
  RecordKind kind = RecordKind::name;
  std::uint32_t length = 0;

  std::size_t padded_length() const { return (std::size_t{length} + 7) / 8 * 8; }
};

/// Says that a node came to its end in good order.
struct FarewellRecord {
  RecordKind kind = RecordKind::farewell;
  std::uint32_t unused = 0;
};

/// Which message of which event. A node numbers its events from 0.
struct Origin {
  std::int32_t node = -1;  ///< -1 for what no event has sent.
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

static_assert(sizeof(TraceHeader) == 16 && sizeof(BlockHeader) == 16 && sizeof(EventRecord) == 72);

/// What one node has recorded.
struct NodeLog {
  std::vector<std::string> names;
  std::vector<EventRecord> events;
  bool complete = false;
};

/// Joins the logs into one graph. An event whose cause is missing ends its node's log.
Computation merge(const std::vector<NodeLog>& logs);
std::vector<NodeLog> split(const Computation& computation);

}  // namespace orrery::graph::detail
