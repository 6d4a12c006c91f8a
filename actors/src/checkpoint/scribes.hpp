#pragma once

// Has the nodes write and read the shares. Each of these ends only when every node has, and then
// throws the first failure as a `std::runtime_error`.

#include "checkpoint/part.hpp"

namespace orrery::detail::checkpoint {

Task<std::vector<ShareIndex>> write_shares(const std::filesystem::path& folder, const Plan& plan);

/// Checks the size of every file, and the chunks of these sections.
Task<> verify_shares(const std::filesystem::path& folder, const std::vector<ShareIndex>& shares,
                     const std::vector<std::uint32_t>& sections);

Task<> restore_shares(const std::filesystem::path& folder, const std::vector<ShareIndex>& shares,
                      const Plan& plan);

}  // namespace orrery::detail::checkpoint
