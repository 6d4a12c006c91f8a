#pragma once

#include <exception>
#include <string>

namespace orrery::net {

/// Words the exception being handled, which has left the main function of `node`.
inline std::string cause_of_current_exception(int node) {
  const std::string place = "node " + std::to_string(node) + ": ";
  try {
    throw;
  } catch (const std::exception& error) {
    return place + error.what();
  } catch (...) {
    return place + "an exception that is not a std::exception";
  }
}

}  // namespace orrery::net
