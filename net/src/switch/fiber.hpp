#pragma once

#include <cstddef>
#include <functional>

namespace orrery::net::emulation {

/// A function with a stack of its own, which takes turns with its caller on one thread.
class Fiber {
 public:
  /// `body` must not throw. Throws `std::system_error` if there is no room for the stack.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// The body must have returned, or never begun.
  ~Fiber();

  /// Runs the body until it suspends or returns.
  void resume();
  /// From the body: goes back to the caller of `resume`.
  void suspend();

 private:
  /// One of the two sides, while the other runs.
  struct Context {
    void* registers = nullptr;
    const void* stack = nullptr;
    std::size_t stack_size = 0;
    void* thread_sanitizer_fiber = nullptr;
  };

  /// `is_final` says that the side that jumps will never run again.
  void jump(Context& to, bool is_final = false);

  std::function<void()> body_;
  void* mapping_;
  Context inside_;
  Context outside_;
};

}  // namespace orrery::net::emulation
