#include <orrery/net/detail/copy.hpp>

namespace orrery::net::detail {
namespace {

/// Between cores, `rep movsb` is several times faster than a vector loop on a Zen 5, and several
/// times slower on a Zen 3.
bool has_slow_string_moves() {
#ifdef __x86_64__
  return __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

}  // namespace

std::byte* copy_long(std::span<const std::byte> from, std::byte* to) {
  if (has_slow_string_moves()) {
    for (; from.size() > longest_vector_copy; from = from.subspan(longest_vector_copy)) {
      std::size_t size = longest_vector_copy;
      asm("" : "+r"(size));  // Knowing the size, g++ would put `rep movs` inline.
      std::memcpy(to, from.data(), size);
      to += size;
    }
  }
  std::memcpy(to, from.data(), from.size());
  return to + from.size();
}

}  // namespace orrery::net::detail
