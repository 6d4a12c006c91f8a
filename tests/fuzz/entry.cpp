#include <cstdint>
#include <cstdlib>
#include <new>

#include "fuzz/targets.hpp"

// A few bytes can rightly describe a huge pattern or network. Here that fails at once.
void* operator new(std::size_t size) {
  void* const memory = size < (std::size_t{64} << 20U) ? std::malloc(size) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  fuzz::TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const std::bad_alloc&) {
  return -1;
}
