#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

namespace orrery::net::detail {

/// Above 2 KiB `memcpy` turns to `rep movsb`. Between cores that is several times faster than its
/// vector loop on a Zen 5, and several times slower on a Zen 3.
inline bool has_slow_string_moves() {
#ifdef __x86_64__
  return __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

/// Copies into or out of a ring, and returns the end of the copy.
inline std::byte* copy_shared(std::span<const std::byte> from, std::byte* to) {
  const std::size_t piece = has_slow_string_moves() ? 2048 : from.size();
  while (!from.empty()) {
    std::size_t size = std::min(piece, from.size());
    asm("" : "+r"(size));  // Knowing the bound, g++ would put `rep movs` inline.
    std::memcpy(to, from.data(), size);
    from = from.subspan(size);
    to += size;
  }
  return to;
}

}  // namespace orrery::net::detail
