#pragma once

#include <orrery/run_loop.hpp>

namespace orrery::detail {

/// A CSV file that grows by a row at a time, and is kept in memory so that it can be saved.
class TimeSeries {
 public:
  /// Throws `Exit` if the file cannot be written.
  TimeSeries(std::filesystem::path file, std::vector<Column> columns);

  const std::filesystem::path& file() const { return file_; }

  /// `number` tells the series of one loop apart.
  void add_to(Checkpoint& checkpoint, std::size_t number);
  Task<> add_row(std::int64_t step);
  void write() const;

 private:
  std::filesystem::path file_;
  std::vector<Column> columns_;
  std::string header_ = "step";
  std::string rows_;
};

}  // namespace orrery::detail
