#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace orrery::io {

/// Input that cannot be used: a file, or a word of a command line. The text names the place, the
/// cause and, where there is one, the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const std::string& file, std::size_t line, std::string_view cause)
      : runtime_error(file + ':' + std::to_string(line) + ": " + std::string(cause)) {}
};

}  // namespace orrery::io
