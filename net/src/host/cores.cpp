#include "host/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <string>
#include <thread>

namespace orrery::net {
namespace {

int cores_in_group(const std::filesystem::path& group) {
  long quota = 0;  // "max" and -1 both mean that there is none.
  long period = 0;
  if (std::ifstream unified{group / "cpu.max"}) {
    unified >> quota >> period;
  } else if (std::ifstream(group / "cpu.cfs_quota_us") >> quota) {
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::clamp<long>(quota / period, 1, INT_MAX));
}

}  // namespace

int cores_in_quota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  int cores = INT_MAX;
  std::ifstream lines(membership);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    std::filesystem::path group = root / controllers;
    cores = std::min(cores, cores_in_group(group));
    for (const auto& name : std::filesystem::path(path).relative_path()) {
      cores = std::min(cores, cores_in_group(group /= name));
    }
  }
  return cores;
}

int usable_cores() {
  cpu_set_t affinity;
  const int allowed = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                          ? CPU_COUNT(&affinity)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::min(allowed, cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace orrery::net
