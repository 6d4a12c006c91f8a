// libFuzzer's way to the target that `--target=NAME` chooses. It ignores flags with two dashes.

#include <cstdio>
#include <cstdlib>
#include <new>

#include "fuzz/targets.hpp"

namespace {

const fuzz::Target* chosen = nullptr;

}  // namespace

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

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const fuzz::Target& target : fuzz::targets) {
    if (*count > 1 && (*words)[1] == "--target=" + std::string(target.name)) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  std::fputs("usage: fuzzer --target=NAME [libFuzzer's flags] [FOLDER or FILE]...\n", stderr);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->read({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  if (chosen->sound_inputs == nullptr || seed % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::vector<std::string>& sound = chosen->sound_inputs();
  const std::string_view start =
      seed % 4 == 1 ? sound[seed / 4 % sound.size()] : std::string_view(data, size);
  return fuzz::with_value_changed(start, seed).copy(data, room);
}
}
// NOLINTEND(readability-identifier-naming)
