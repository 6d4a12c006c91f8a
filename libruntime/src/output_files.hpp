#pragma once

// The files that the runtime itself writes: --trace and --link-load.

#include <orrery/io/restore_point.hpp>
#include <orrery/options.hpp>

#include <exception>

namespace orrery::detail {

/// Throws `UsageError` if an output cannot be written, or is another of the runtime's files.
void check_output_files(const Options& options);

/// Throws `UsageError` if one of the program's arguments names an output, which is then presumably
/// a file that it reads.
void check_arguments_are_no_outputs(const Options& options);

/// The outputs as they were before a run. A trace takes its name at the start, so that a run that
/// is killed leaves it, and has to give the name back if the run is refused.
class EarlierOutputs {
 public:
  /// Throws `UsageError`.
  explicit EarlierOutputs(const Options& options);
  EarlierOutputs(const EarlierOutputs&) = delete;
  EarlierOutputs& operator=(const EarlierOutputs&) = delete;
  /// Puts them back if the run was refused. Every node must have ended, or it would append to them.
  ~EarlierOutputs();

  /// Whether a root task that has thrown this has refused to run, and not failed.
  bool is_refusal(const std::exception_ptr& thrown) const;

  /// Where a run may as well have failed as been refused, its trace is kept if that costs none.
  bool had_trace() const { return trace_.had_file(); }

  bool refused = false;

 private:
  io::RestorePoint trace_;
  io::RestorePoint link_load_;
};

}  // namespace orrery::detail
