#pragma once

#include <orrery/task.hpp>

#include <filesystem>

namespace orrery::detail::checkpoint {

/// Creates the directory, and keeps other jobs from saving there until this one ends, or has locked
/// 64 others since. Throws a `std::runtime_error` if another job has it.
Task<> lock_for_job(std::filesystem::path directory);

}  // namespace orrery::detail::checkpoint
