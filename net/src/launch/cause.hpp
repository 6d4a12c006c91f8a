#pragma once

#include <orrery/net/detail/caught_text.hpp>

#include <string>

namespace orrery::net {

/// Words the exception being handled, which has left the main function of `node`.
inline std::string cause_of_current_exception(int node) {
  const std::string text = detail::caught_text();
  return "node " + std::to_string(node) + ": " + text;
}

}  // namespace orrery::net
