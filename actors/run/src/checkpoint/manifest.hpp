#pragma once

// The list of what a checkpoint holds. The members of these structs, in their order, are the
// format.

#include <orrery/detail/checkpoint/part.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace orrery::detail::checkpoint {

/// A stretch of a shard's file, which holds whole records of one table.
struct Chunk {
  std::uint32_t section = 0;
  Table table{};
  std::uint64_t size = 0;
  std::string checksum;
};

/// The file that one node wrote.
struct ShardIndex {
  int node = 0;
  std::vector<Chunk> chunks;
};

/// One part, but for what the nodes hold of it.
struct Section {
  std::string name;
  std::string kind;
  Item description;
};

struct Manifest {
  std::string program;
  std::vector<Section> sections;
  std::vector<ShardIndex> shards;
};

std::string checksum_of(std::string_view bytes);

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);
/// Throws a `std::runtime_error` that names the file.
Manifest read_manifest(const std::filesystem::path& folder);

}  // namespace orrery::detail::checkpoint
