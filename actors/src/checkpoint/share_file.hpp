#pragma once

// The file in which a node keeps its share: chunks of records, one after another.

#include <orrery/io/output_file.hpp>

#include <optional>

#include "checkpoint/manifest.hpp"
#include <orrery/io/input_file.hpp>

namespace orrery::detail::checkpoint {

/// A chunk ends with the record that takes it past this. It is what a node has in memory at a time.
inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

class ShareWriter {
 public:
  ShareWriter(const std::filesystem::path& folder, int node, std::span<const KnownArray> arrays);

  /// Adds a record, whose fields `write` gives the encoder.
  template <std::invocable<Encoder&> Write>
  void add(std::uint32_t section, Table table, Write write) {
    if (section != open_.section || table != open_.table) end_chunk();
    open_.section = section;
    open_.table = table;
    encoder_.begin_record();
    write(encoder_);
    encoder_.end_record();
    if (encoder_.bytes().size() >= chunk_bytes) end_chunk();
  }

  /// Puts the file on disk. A node without records has none.
  ShareIndex finish();

 private:
  void end_chunk();

  std::filesystem::path path_;
  std::optional<io::OutputFile> file_;
  Encoder encoder_;
  Chunk open_;
  ShareIndex index_;
};

/// Throws a `std::runtime_error` that names the file if it is not as its index says.
class ShareReader {
 public:
  ShareReader(const std::filesystem::path& folder, const ShareIndex& index);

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
