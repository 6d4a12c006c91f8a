#include "cli/distinct_files.hpp"

#include <set>
#include <system_error>

#include <orrery/io/input_error.hpp>

namespace cli {

void require_distinct_files(const std::vector<std::optional<std::filesystem::path>>& paths) {
  std::set<std::filesystem::path> taken;
  for (const auto& path : paths) {
    std::error_code unreachable;  // Whoever opens the file reports that.
    if (!path || path->empty() || is_other(*path, unreachable)) continue;
    const std::filesystem::path whole = weakly_canonical(absolute(*path), unreachable);
    if (!unreachable && !taken.insert(whole).second) {
      throw orrery::io::InputError(path->string() +
                             " is named twice, and would be overwritten; choose another name");
    }
  }
}

}  // namespace cli
