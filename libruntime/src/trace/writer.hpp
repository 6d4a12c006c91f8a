#pragma once

#include <orrery/graph/detail/trace_format.hpp>

#include <filesystem>
#include <span>
#include <string_view>

namespace orrery::detail {

/// Puts an empty trace in the place of `file`, before any node starts. Throws `UsageError`.
void create_trace(const std::filesystem::path& file, std::string_view fabric);

/// The name of the file system that holds `file`, if it is one on which hosts overwrite each
/// other's appends and mapped pages. Otherwise empty.
std::string_view incoherent_file_system(const std::filesystem::path& file);

/// Appends one node's records to a trace that other nodes are appending to as well.
///
/// The node claims a block at the end of the file and writes through a shared mapping, so a record
/// is in the kernel's hands as soon as it is stored: even SIGKILL loses none.
class TraceWriter {
 public:
  TraceWriter(std::filesystem::path file, int node, int nodes);
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  ~TraceWriter();

  template <class Record>
  void append(const Record& record) {
    append_bytes(std::as_bytes(std::span(&record, 1)));
  }
  void append_name(std::string_view name);

  /// An event is written as it begins, in case it never ends. `end_event` completes it.
  void begin_event(const graph::detail::EventRecord& event);
  void end_event(std::int64_t time);

 private:
  struct Mapping {
    void unmap();

    std::span<std::byte> bytes;
  };

  std::byte* append_bytes(std::span<const std::byte> record);
  void claim_block(std::size_t least);

  std::filesystem::path file_;
  graph::detail::BlockHeader header_;
  std::size_t block_size_ = 512;
  Mapping block_;
  std::span<std::byte> room_;
  std::byte* open_event_ = nullptr;
  Mapping open_block_;  ///< An earlier block, while the open event is in it.
};

}  // namespace orrery::detail
