#include "checkpoint/manifest.hpp"

#include <orrery/io/output_file.hpp>
#include <orrery/io/state_hash.hpp>

#include <fmt/format.h>

#include <orrery/io/input_file.hpp>

namespace orrery::detail::checkpoint {
namespace {

// Every format starts with this and its number, and ends with the checksum of all before it.
constexpr std::string_view signature = "orrery checkpoint ";
// A manifest of format 1 is also one of format 2, which adds only the form of hash tables.
constexpr std::string_view version = "2";
constexpr std::size_t checksum_size = 16;

bool is_sound(const Manifest& manifest) {
  for (const ShardIndex& shard : manifest.shards) {
    std::uint64_t room = UINT64_MAX;
    for (const Chunk& chunk : shard.chunks) {
      if (chunk.section >= manifest.sections.size() || chunk.size > room) return false;
      room -= chunk.size;
    }
    if (shard.node < 0) return false;
  }
  return true;
}

/// `bytes` start with the end of the first line.
std::optional<Manifest> decode_manifest(std::string_view bytes) try {
  Decoder decoder(bytes.substr(1));
  auto manifest = decoder.read<Manifest>();
  if (decoder.done() && is_sound(manifest)) return manifest;
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

std::string checksum_of(std::string_view bytes) {
  io::StateHash hash;
  hash.add(std::as_bytes(std::span(bytes)));
  return hash.text();
}

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  Encoder encoder;
  encoder(manifest);
  const std::string content = fmt::format("{}{}\n{}", signature, version, encoder.bytes());
  io::write_file(folder / "manifest", content + checksum_of(content));
}

Manifest read_manifest(const std::filesystem::path& folder) {
  io::InputFile file(folder / "manifest");
  const std::string content = file.read_up_to(SIZE_MAX);
  if (!signature.starts_with(content.substr(0, signature.size()))) {
    file.refuse("it is damaged, or is not an Orrery checkpoint");
  }
  if (content.size() < signature.size() + checksum_size) file.refuse("it is truncated");
  std::string_view body(content.data(), content.size() - checksum_size);
  if (!content.ends_with(checksum_of(body))) {
    file.refuse("it is damaged or truncated, for its checksum is wrong");
  }

  body.remove_prefix(signature.size());
  const std::string_view found = body.substr(0, body.find('\n'));
  if (found != version && found != "1") {
    file.refuse(fmt::format("it is of format {}, which needs a later version of Orrery", found));
  }
  std::optional<Manifest> manifest = decode_manifest(body.substr(found.size()));
  if (!manifest) file.refuse(fmt::format("it is not a manifest of format {}", found));
  return std::move(*manifest);
}

}  // namespace orrery::detail::checkpoint
