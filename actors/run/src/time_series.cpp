#include "time_series.hpp"

#include <orrery/io/output_file.hpp>
#include <orrery/io/table_syntax.hpp>

#include <fmt/format.h>

namespace orrery::detail {

std::string Column::digits_of(double number) { return fmt::to_string(number); }

TimeSeries::TimeSeries(std::filesystem::path file, std::vector<Column> columns)
    : file_(std::move(file)), columns_(std::move(columns)) {
  for (const Column& column : columns_) header_ += ',' + io::csv_field(column.name);
  try {
    io::check_writable(file_);
  } catch (const std::system_error& error) {
    throw Exit(2, error.what());
  }
}

void TimeSeries::add_to(Checkpoint& checkpoint, std::size_t number) {
  checkpoint.require(fmt::format("the columns of time series {}", number), header_);
  checkpoint.add_variable(fmt::format("time series {}", number), rows_);
}

Task<> TimeSeries::add_row(std::int64_t step) {
  std::string row = std::to_string(step);
  for (const Column& column : columns_) {
    const std::string text = co_await column.text();
    row += ',' + text;
  }
  rows_ += row + '\n';
}

void TimeSeries::write() const { io::write_file(file_, header_ + '\n' + rows_); }

}  // namespace orrery::detail
