#include "checkpoint/shard_file.hpp"

#include <fmt/format.h>

namespace orrery::detail::checkpoint {
namespace {

std::filesystem::path path_of(const std::filesystem::path& folder, int node) {
  return folder / fmt::format("share-{}", node);
}

}  // namespace

ShardFileWriter::ShardFileWriter(const std::filesystem::path& folder, int node,
                                 std::span<const KnownArray> arrays)
    : path_(path_of(folder, node)), encoder_(arrays), index_{.node = node} {}

Encoder& ShardFileWriter::encoder_for(std::uint32_t section, Table table) {
  if (section != open_.section || table != open_.table || encoder_.bytes().size() >= chunk_bytes) {
    end_chunk();
  }
  open_.section = section;
  open_.table = table;
  return encoder_;
}

void ShardFileWriter::end_chunk() {
  std::string& records = encoder_.bytes();
  if (records.empty()) return;
  if (!file_) file_.emplace(path_);
  file_->write(records);
  index_.chunks.push_back({open_.section, open_.table, records.size(), checksum_of(records)});
  records.clear();
}

ShardIndex ShardFileWriter::finish() {
  end_chunk();
  if (file_) file_->commit();
  return std::move(index_);
}

ShardFileReader::ShardFileReader(const std::filesystem::path& folder, const ShardIndex& index)
    : file_(path_of(folder, index.node)) {
  std::uint64_t saved = 0;
  for (const Chunk& chunk : index.chunks) saved += chunk.size;
  const std::uint64_t found = std::filesystem::file_size(path_of(folder, index.node));
  if (found == saved) return;
  file_.refuse(fmt::format("it is {}, for it has {} bytes and was saved with {}",
                           found < saved ? "truncated" : "damaged", found, saved));
}

std::string_view ShardFileReader::read(const Chunk& chunk) {
  records_.resize(chunk.size);
  file_.stream().seekg(static_cast<std::streamoff>(offset_));
  file_.read(records_.data(), records_.size());
  if (checksum_of(records_) != chunk.checksum) {
    file_.refuse(fmt::format("it is damaged, for the checksum of bytes {} to {} is wrong", offset_,
                             offset_ + chunk.size - 1));
  }
  offset_ += chunk.size;
  return records_;
}

}  // namespace orrery::detail::checkpoint
