#pragma once

// The reductions that gravity needs, compiled once. A lone member sends nothing.

#include <span>

#include <orrery/task.hpp>

namespace orrery {
class Member;
}

namespace orrery::gravity {

/// Replaces each number by the sum over all members.
Task<> add_up(const Member& me, std::span<double> numbers);
/// Replaces a number, which must not be NaN, by the least of all members'.
Task<> take_least(const Member& me, double& number);

}  // namespace orrery::gravity
