#include "switch/fiber.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>

#include <cerrno>
#include <system_error>
#include <utility>

// Null unless a sanitizer is linked in. Looking at run time also serves a program that is sanitised
// while this library is not.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_stack,
                                                   std::size_t* old_size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace orrery::net::emulation {
namespace {

// boost::context::fiber switches stacks in its constructor and destructor, where a sanitizer cannot
// be told. The layer beneath it switches only when asked.
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

// As much as a thread has. Only the pages that are touched take memory.
constexpr std::size_t stack_size = std::size_t{8} << 20;
constexpr std::size_t guard_size = std::size_t{1} << 20;

/// The Itanium C++ ABI's record of the exceptions that a thread is throwing and handling. Each
/// fiber needs its own, or one that suspends in a `catch` block would end another's exception.
struct Exceptions {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

Exceptions& thread_exceptions() { return *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals()); }

void* map_stack() {
  void* mapping = mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping, guard_size, PROT_NONE) != 0) {
    const int error = errno;
    if (mapping != MAP_FAILED) munmap(mapping, guard_size + stack_size);
    throw std::system_error(error, std::generic_category(),
                            "no room for another node's stack; use fewer nodes, or raise "
                            "vm.max_map_count (two a node) or ulimit -v (9 MiB a node)");
  }
  madvise(mapping, guard_size + stack_size, MADV_NOHUGEPAGE);
  return mapping;
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)), mapping_(map_stack()) {
  std::byte* stack = static_cast<std::byte*>(mapping_) + guard_size;
  inside_.stack = stack;
  inside_.stack_size = stack_size;
  inside_.registers = make_fcontext(stack + stack_size, stack_size, [](transfer_t caller) {
    Fiber& fiber = *static_cast<Fiber*>(caller.data);
    fiber.outside_.registers = caller.fctx;
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(nullptr, &fiber.outside_.stack, &fiber.outside_.stack_size);
    }
    fiber.body_();
    fiber.jump(fiber.outside_, true);
  });
  if (__tsan_create_fiber != nullptr) inside_.thread_sanitizer_fiber = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (__tsan_destroy_fiber != nullptr) __tsan_destroy_fiber(inside_.thread_sanitizer_fiber);
  munmap(mapping_, guard_size + stack_size);
}

void Fiber::resume() {
  if (__tsan_get_current_fiber != nullptr) {
    outside_.thread_sanitizer_fiber = __tsan_get_current_fiber();
  }
  jump(inside_);
}

void Fiber::suspend() { jump(outside_); }

void Fiber::jump(Context& to, bool is_final) {
  const Exceptions exceptions = std::exchange(thread_exceptions(), {});
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(is_final ? nullptr : &fake_stack, to.stack, to.stack_size);
  }
  if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(to.thread_sanitizer_fiber, 0);

  to.registers = jump_fcontext(to.registers, this).fctx;

  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(fake_stack, &to.stack, &to.stack_size);
  }
  thread_exceptions() = exceptions;
}

}  // namespace orrery::net::emulation
