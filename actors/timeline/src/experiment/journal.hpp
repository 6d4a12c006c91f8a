#pragma once

#include <orrery/process/statistics.hpp>

#include <filesystem>
#include <fstream>
#include <functional>

namespace orrery::detail {

/// What one trial has given.
struct TrialResult {
  std::vector<double> setting;
  std::int64_t replication = 0;
  Measures measures;
  std::string stall;
};

/// The results of an experiment so far, beside its checkpoint. Each is appended as it comes, so the
/// nodes never stop to save, and a kill costs only the trials that were running.
class Journal {
 public:
  /// Shows `take` each result in a directory, up to any that is cut short or damaged. Gives their
  /// bytes.
  static std::string read(const std::filesystem::path& directory,
                          const std::function<void(TrialResult)>& take);

  /// Replaces any that the directory has with one that starts with the `earlier` bytes.
  Journal(const std::filesystem::path& directory, std::string_view earlier);

  void add(const TrialResult& result);

 private:
  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace orrery::detail
