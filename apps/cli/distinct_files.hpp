#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace cli {

/// Throws an `InputError` if two of the paths that a command reads and writes name one file. Absent
/// and empty ones do not count, nor do devices and pipes.
void require_distinct_files(const std::vector<std::optional<std::filesystem::path>>& paths);

}  // namespace cli
