#pragma once

#include <orrery/detail/address.hpp>

#include <boost/intrusive/list_hook.hpp>

#include <coroutine>
#include <cstdint>
#include <exception>
#include <string>

namespace orrery::detail {

using WaiterHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Something that a coroutine can wait for, once.
///
/// Waking only queues the coroutine, and the node's loop resumes it. That is the trampoline which
/// keeps the stack flat, and the one place where the running actor is restored. A waiter lives in
/// its coroutine's frame, so destroying the frame cancels the wait.
class Waiter {
 public:
  Waiter() = default;
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  virtual ~Waiter() = default;

  bool await_ready() const noexcept { return woken_; }
  void await_suspend(std::coroutine_handle<> coroutine);
  void await_resume() const {
    if (error_) std::rethrow_exception(error_);
  }

  void wake() noexcept;
  /// Wakes the coroutine with an exception.
  void fail(std::exception_ptr error) noexcept;

  /// Completes "… waits for" in a deadlock report. Empty if another waiter tells the story.
  virtual std::string awaited() const { return {}; }
  /// A report lists the least advanced waiters first, since they hold up the rest.
  virtual std::uint64_t progress() const { return UINT64_MAX; }

  const Context& context() const { return context_; }
  std::coroutine_handle<> coroutine() const { return coroutine_; }

  WaiterHook hook;  ///< In the node's list of those who wait, or of those who are ready.

 private:
  std::coroutine_handle<> coroutine_;
  Context context_;
  std::exception_ptr error_;
  bool woken_ = false;
};

}  // namespace orrery::detail
