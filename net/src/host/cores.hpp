#pragma once

#include <filesystem>

namespace orrery::net {

/// How many cores this process can keep busy, given its affinity and its control groups' quotas.
int usable_cores();

/// The whole cores that the tightest quota allows, or `INT_MAX`. `membership` has the form of
/// /proc/self/cgroup, and `root` that of /sys/fs/cgroup, in either version.
int cores_in_quota(const std::filesystem::path& membership, const std::filesystem::path& root);

}  // namespace orrery::net
