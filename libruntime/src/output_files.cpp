#include "output_files.hpp"

#include <orrery/error.hpp>
#include <orrery/io/input_error.hpp>
#include <orrery/io/output_file.hpp>

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <system_error>

namespace orrery::detail {
namespace {

struct Output {
  const char* flag;
  const std::string& file;
};

std::array<Output, 2> outputs_of(const Options& options) {
  return {{{"--trace", options.trace}, {"--link-load", options.link_load}}};
}

void refuse_if_same(const Output& output, const std::string& other, std::string_view use) {
  if (!io::same_file(output.file, other)) return;
  throw UsageError(fmt::format("{} would overwrite {}, which is {}; choose another name",
                               output.flag, other, use));
}

}  // namespace

void check_output_files(const Options& options) {
  std::error_code absent;
  if (const auto status = std::filesystem::status(options.trace, absent);
      exists(status) && !is_regular_file(status)) {
    throw UsageError(fmt::format("--trace: {} is not a regular file", options.trace));
  }
  for (const Output& output : outputs_of(options)) {
    if (output.file.empty()) continue;
    refuse_if_same(output, options.replay, "being replayed");
    try {
      io::check_writable(output.file);
    } catch (const std::system_error& error) {
      throw UsageError(fmt::format("{}: {}", output.flag, error.what()));
    }
  }
  refuse_if_same(outputs_of(options).back(), options.trace, "the trace");
}

void check_arguments_are_no_outputs(const Options& options) {
  for (const std::string& word : options.arguments) {
    const std::string file = word.starts_with('-') ? word.substr(word.find('=') + 1) : word;
    if (std::error_code absent; !std::filesystem::exists(file, absent)) continue;
    for (const Output& output : outputs_of(options)) {
      refuse_if_same(output, file, "an argument of the program");
    }
  }
}

EarlierOutputs::EarlierOutputs(const Options& options) try
    : trace_(options.trace), link_load_(options.link_load) {
} catch (const std::system_error& error) {
  throw UsageError(error.what());
}

EarlierOutputs::~EarlierOutputs() {
  if (!refused) return;
  try {
    trace_.restore();
    link_load_.restore();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "orrery: %s\n", error.what());
  }
}

bool EarlierOutputs::is_refusal(const std::exception_ptr& thrown) const {
  if (!thrown) return false;
  try {
    std::rethrow_exception(thrown);
  } catch (const Exit& exit) {
    return exit.status() == 2;
  } catch (const UsageError&) {
    return true;
  } catch (const io::InputError&) {
    return true;
  } catch (const std::invalid_argument&) {
    return had_trace();
  } catch (...) {
    return false;
  }
}

}  // namespace orrery::detail
