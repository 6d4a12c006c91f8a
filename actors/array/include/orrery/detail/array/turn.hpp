#pragma once

#include <orrery/task.hpp>

namespace orrery::detail {

/// Ends when an element has dealt with all that has been sent to it from here, or has ended.
Task<> wait_for_turn(Address element);

}  // namespace orrery::detail
