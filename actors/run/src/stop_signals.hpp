#pragma once

#include <string_view>

namespace orrery::detail {

/// While one exists, the signals by which a job is told to stop are only noted in this process. A
/// second Ctrl-C, a second or more after the first, still ends it.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// The first that has come, or 0.
  int noted() const;
};

/// Such as "SIGTERM".
std::string_view name_of_signal(int signal);

}  // namespace orrery::detail
