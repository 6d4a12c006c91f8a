#pragma once

#include <cstddef>
#include <span>

namespace orrery::io::detail {

/// The largest file that `ulimit -f` allows, in bytes.
std::size_t file_size_limit();

/// One call of `write`. At the limit it fails with `EFBIG`, where SIGXFSZ would have ended the
/// process. That signal still guards the program's own writes, which may not look for errors.
std::ptrdiff_t write_within_limit(int descriptor, std::span<const std::byte> bytes);

}  // namespace orrery::io::detail
