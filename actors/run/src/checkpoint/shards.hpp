#pragma once

// Has the nodes write and read the shards. Each of these ends only when every node has, and then
// throws the first failure as a `std::runtime_error`.

#include "checkpoint/manifest.hpp"

namespace orrery::detail::checkpoint {

Task<std::vector<ShardIndex>> write_shards(const std::filesystem::path& folder, const Plan& plan);

/// Checks the size of every file, and the chunks of these sections.
Task<> verify_shards(const std::filesystem::path& folder, const std::vector<ShardIndex>& shards,
                     const std::vector<std::uint32_t>& sections);

Task<> restore_shards(const std::filesystem::path& folder, const std::vector<ShardIndex>& shards,
                      const Plan& plan);

}  // namespace orrery::detail::checkpoint
