#pragma once

// Words of a command line.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace orrery::io {

/// The bytes in a size such as 4096, 1e6, 500MB or 1.5GiB. Empty unless it is one, below 2⁶³.
std::optional<std::int64_t> byte_count(std::string_view word);

/// `word` as it has to be typed for a POSIX shell to take it as it is.
std::string shell_word(std::string_view word);

}  // namespace orrery::io
