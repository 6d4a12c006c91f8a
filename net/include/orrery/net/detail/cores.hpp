#pragma once

#include <algorithm>

namespace orrery::net::detail {

/// The cores that some nodes have between them.
struct Cores {
  static Cores of_this_process();

  /// How many can be kept busy.
  int usable() const { return std::min(allowed, quota); }

  int allowed = 0;  ///< By affinity.
  int quota = 0;    ///< The whole cores' worth of time that control groups grant.
};

}  // namespace orrery::net::detail
