#pragma once

#include <cstddef>
#include <filesystem>

namespace orrery::net {

/// The limits that a process's control groups and their ancestors set, in either version.
struct ControlGroups {
  /// The whole cores that the tightest quota allows, or `INT_MAX`.
  int cores() const;
  /// The bytes that the tightest limit allows, or `SIZE_MAX`.
  std::size_t memory() const;

  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path root = "/sys/fs/cgroup";
};

}  // namespace orrery::net
