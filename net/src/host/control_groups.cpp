#include "host/control_groups.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace orrery::net {
namespace {

namespace fs = std::filesystem;

/// The folders of every group in which `controller` can limit the process. Not all need exist: in a
/// container the root may be the process's own group.
std::vector<fs::path> folders_of(const ControlGroups& groups, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(groups.membership);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    const bool is_unified = controllers.empty();
    if (!is_unified &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    folders.push_back(groups.root / controllers);
    for (const fs::path& name : fs::path(path).relative_path()) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

}  // namespace

int ControlGroups::cores() const {
  long least = INT_MAX;
  for (const fs::path& group : folders_of(*this, "cpu")) {
    long quota = 0;  // "max" and -1 both mean that there is none.
    long period = 0;
    if (std::ifstream unified{group / "cpu.max"}) {
      unified >> quota >> period;
    } else if (std::ifstream(group / "cpu.cfs_quota_us") >> quota) {
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) least = std::clamp(quota / period, 1L, least);
  }
  return static_cast<int>(least);
}

std::size_t ControlGroups::memory() const {
  std::size_t least = SIZE_MAX;
  for (const fs::path& group : folders_of(*this, "memory")) {
    for (const char* const file : {"memory.max", "memory.limit_in_bytes"}) {
      // "max" is no number, and so no limit.
      if (std::size_t limit = 0; std::ifstream(group / file) >> limit) {
        least = std::min(least, limit);
      }
    }
  }
  return least;
}

}  // namespace orrery::net
