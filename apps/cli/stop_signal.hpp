#pragma once

namespace cli {

/// From now on SIGTERM and SIGINT are only noted, but for a second Ctrl-C a second or more after
/// the first. Call it before the runtime starts, so that it holds in every process of the job.
void defer_stop_signals();

/// The signal that has been noted, or 0.
int stop_signal();

}  // namespace cli
