#pragma once

#include <string>

namespace orrery::net::detail {

/// Words the exception that is being handled, for the user.
std::string caught_text();

}  // namespace orrery::net::detail
