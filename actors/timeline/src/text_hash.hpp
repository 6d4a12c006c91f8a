#pragma once

#include <cstdint>
#include <string_view>

namespace orrery::detail {

/// FNV-1a, of 64 bits. Random streams are named by it, so it may never change.
constexpr std::uint64_t hash_of_text(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char letter : text)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  return hash;
}

}  // namespace orrery::detail
