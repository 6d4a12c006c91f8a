#pragma once

#include <stdexcept>

namespace apps {

/// Bad usage or a bad input file, which ends the program with status 2. The text names the place,
/// the cause and, where there is one, the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace apps
