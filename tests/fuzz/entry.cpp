#include <cstdint>
#include <cstdlib>
#include <new>

#include "fuzz/targets.hpp"

// Taking much memory on a small file's word is a fault. A target whose format can rightly describe
// something huge in a few bytes catches this.
void* operator new(std::size_t size) {
  void* const memory = size < (std::size_t{32} << 20U) ? std::malloc(size) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
