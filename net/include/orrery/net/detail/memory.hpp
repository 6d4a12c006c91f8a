#pragma once

#include <cstddef>

namespace orrery::net::detail {

/// The most bytes that this process can hope to use: the least of the host's physical memory, the
/// limits of its control groups, and `ulimit -v`. Other processes of the host share the first two.
std::size_t usable_memory();

}  // namespace orrery::net::detail
