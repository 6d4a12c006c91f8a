#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

namespace orrery::net {

/// Copies into or out of a ring, and returns the end of the copy.
///
/// Above 2 KiB `memcpy` turns to `rep movsb`, which on some processors is several times slower than
/// its vector loop, for lines in another core's cache or at unlucky alignments.
inline std::byte* copy_shared(std::span<const std::byte> from, std::byte* to) {
  constexpr std::size_t piece = 2048;
  while (!from.empty()) {
    std::size_t size = std::min(piece, from.size());
    asm("" : "+r"(size));  // Knowing the bound, g++ would put `rep movs` inline.
    std::memcpy(to, from.data(), size);
    from = from.subspan(size);
    to += size;
  }
  return to;
}

}  // namespace orrery::net
