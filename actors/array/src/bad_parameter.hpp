#pragma once

#include <initializer_list>

namespace orrery::detail {

/// Throws `std::invalid_argument`: "gamma(0, 1): it needs a positive shape and scale".
[[noreturn, gnu::cold]] void refuse_parameters(const char* distribution,
                                               std::initializer_list<double> given,
                                               const char* needed);

}  // namespace orrery::detail
