#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// One line of a benchmark's result.
struct Row {
  std::string name;
  std::string peer;
  std::optional<double> speedup;  ///< Above 1, Orrery is ahead. Empty for a row with no peer.
  std::optional<double> target;   ///< Empty for a row that is only reported.
  std::map<std::string, double> figures;  ///< Whatever else was measured, units in the names.
};

/// Runs one round, checks its result, and returns the seconds that one unit of work took.
using Round = std::function<double()>;

/// A named program to be measured against.
struct Peer {
  std::string name;
  Round round;
};

/// Runs `ours` and each peer in turn, `rounds` times over, and reports the median of the ratios to
/// the fastest peer. Alternating matters: a virtual machine's speed drifts by more than most of the
/// differences that we look for.
Row compare(std::string name, std::optional<double> target, const Round& ours,
            const std::vector<Peer>& peers, int rounds);

double median(std::vector<double> values);

/// The wall time of one call.
double seconds_of(std::invocable auto&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Collects rows and prints them: as a table while they come, or with `--json` as one object.
class Report {
 public:
  /// Takes `--json`, and `--only TEXT` to run just the rows whose name contains TEXT.
  Report(int argc, char** argv);

  bool wants(const std::string& name) const { return name.find(only_) != std::string::npos; }
  void add(Row row);
  /// Prints the JSON, if asked for, and returns the program's exit status.
  int finish() const;

 private:
  bool json_ = false;
  std::string only_;
  std::vector<Row> rows_;
};

}  // namespace bench
