#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace orrery::net::detail {

/// Above this, `memcpy` turns to `rep movsb`.
inline constexpr std::size_t longest_vector_copy = 2048;

std::byte* copy_long(std::span<const std::byte> from, std::byte* to);

/// Copies into or out of a ring, and returns the end of the copy.
inline std::byte* copy_shared(std::span<const std::byte> from, std::byte* to) {
  if (from.size() > longest_vector_copy) return copy_long(from, to);
  if (from.empty()) return to;
  std::size_t size = from.size();
  asm("" : "+r"(size));  // Knowing the bound, g++ would put `rep movs` inline.
  std::memcpy(to, from.data(), size);
  return to + size;
}

}  // namespace orrery::net::detail
