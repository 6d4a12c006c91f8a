#pragma once

// The file in which a node keeps its shard: chunks of records, one after another.

#include <orrery/io/output_file.hpp>

#include <optional>

#include <orrery/io/input_file.hpp>
#include "checkpoint/manifest.hpp"

namespace orrery::detail::checkpoint {

class ShardFileWriter final : public RecordWriter {
 public:
  ShardFileWriter(const std::filesystem::path& folder, int node,
                  std::span<const KnownArray> arrays);

  /// Puts the file on disk. A node without records has none.
  ShardIndex finish();

 private:
  Encoder& encoder_for(std::uint32_t section, Table table) override;
  void end_chunk();

  std::filesystem::path path_;
  std::optional<io::OutputFile> file_;
  Encoder encoder_;
  Chunk open_;
  ShardIndex index_;
};

/// Throws a `std::runtime_error` that names the file if it is not as its index says.
class ShardFileReader {
 public:
  ShardFileReader(const std::filesystem::path& folder, const ShardIndex& index);

  // Each chunk of the index, in order, is given to one of these.

  /// The records are valid until the next call.
  std::string_view read(const Chunk& chunk);
  void skip(const Chunk& chunk) { offset_ += chunk.size; }

 private:
  io::InputFile file_;
  std::uint64_t offset_ = 0;
  std::string records_;
};

}  // namespace orrery::detail::checkpoint
