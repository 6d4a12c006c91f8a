#pragma once

#include <orrery/detail/process/frame.hpp>
#include <orrery/event_id.hpp>

#include <stdexcept>

namespace orrery {

class Resource;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final.

/// What `co_await` turns into an `R`. Nothing happens until then.
template <class R = void>
class [[nodiscard("orrery: put co_await before this")]] Awaitable
    : public detail::AwaitedByProcess {
 public:
  using Result = R;

  explicit Awaitable(detail::Wait* wait) : wait_(wait) {}

  detail::WaitAwaiter<R> awaiter_in(detail::ProcessFrame& frame) const {
    frame.begin_wait(wait_.get());
    return {{}, wait_.get()};
  }
  detail::OwnedWait into_wait() { return std::move(wait_); }

 private:
  detail::OwnedWait wait_;
};

/// What `hold` gives.
class [[nodiscard("orrery: put co_await before this")]] Hold : public detail::AwaitedByProcess {
 public:
  using Result = void;

  explicit Hold(double delay) : delay_(delay) {}

  detail::HoldAwaiter awaiter_in(detail::ProcessFrame& frame) const {
    frame.begin_hold(delay_);
    return {{}, &frame};
  }
  detail::OwnedWait into_wait() const;

 private:
  double delay_;
};

/// Lets simulated time pass. A negative delay throws `std::invalid_argument`.
inline Hold hold(double delay) { return Hold(delay); }
/// The same, with a place among what happens at the time of its end.
Awaitable<> hold(double delay, Priority priority);

/// What a wait throws when its process is interrupted, or loses a resource to another.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(std::string cause, const Resource* lost = nullptr, double held_since = 0)
      : cause_(std::move(cause)), lost_(lost), held_since_(held_since) {}

  const char* what() const noexcept override { return cause_.c_str(); }
  const std::string& cause() const { return cause_; }
  /// Null unless it has been pre-empted.
  const Resource* lost() const { return lost_; }
  double held_since() const { return held_since_; }

 private:
  std::string cause_;
  const Resource* lost_;
  double held_since_;
};

namespace detail {

/// Where a process that has been started leaves its result.
struct ResultBox {
  std::shared_ptr<void> box;
  void (*deliver)(void* box, void* result) = nullptr;
};

}  // namespace detail

/// Names a process that has been started, for as long as its model lives. `co_await` waits for its
/// end, and throws what it has thrown. A process runs on whether or not a handle is kept.
class ProcessHandle {
 public:
  using Result = void;

  ProcessHandle() = default;
  explicit ProcessHandle(detail::ProcessState* process);
  ProcessHandle(const ProcessHandle& other) : ProcessHandle(other.process_) {}
  ProcessHandle(ProcessHandle&& other) noexcept : process_(std::exchange(other.process_, {})) {}
  ProcessHandle& operator=(ProcessHandle other) noexcept {
    std::swap(process_, other.process_);
    return *this;
  }
  ~ProcessHandle();

  /// False for an empty handle.
  bool is_alive() const;
  // These two take effect as soon as the caller waits, and do nothing unless it is alive.
  /// Has its wait throw `Interrupted`.
  void interrupt(std::string cause = {}) const;
  /// Ends it where it waits. Its locals are destroyed, so what it holds is given back.
  void cancel() const;

  friend bool operator==(const ProcessHandle&, const ProcessHandle&) = default;

  detail::ProcessState* state() const { return process_; }
  detail::OwningAwaiter<void> awaiter_in(detail::ProcessFrame& frame) const {
    return {into_wait(), frame};
  }
  /// With `owns`, the process is cancelled if the wait is given up.
  detail::OwnedWait into_wait(bool owns = false, detail::ResultBox result = {}) const;

 private:
  detail::ProcessState* process_ = nullptr;
};

/// The same for a process that gives an `R`. Each `co_await` gives a copy, if it can be copied.
template <class R>
class ProcessHandleOf : public ProcessHandle {
 public:
  using Result = R;

  ProcessHandleOf() = default;
  ProcessHandleOf(ProcessHandle process, std::shared_ptr<std::optional<R>> box)
      : ProcessHandle(std::move(process)), box_(std::move(box)) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it gives another type.
  detail::OwningAwaiter<R> awaiter_in(detail::ProcessFrame& frame) const {
    return {into_wait(), frame};
  }
  detail::OwnedWait into_wait(bool owns = false) const {
    return ProcessHandle::into_wait(owns, {box_, deliver});
  }

 private:
  static void deliver(void* box, void* result) {
    std::optional<R>& kept = *static_cast<std::optional<R>*>(box);
    if (!kept) throw std::logic_error("the awaited process was cancelled, and so has no result");
    if constexpr (std::copy_constructible<R>) {
      detail::set_result<R>(result, *kept);
    } else {
      detail::set_result<R>(result, std::move(*kept));
    }
  }

  std::shared_ptr<std::optional<R>> box_;
};

/// A coroutine in simulated time that gives an `R`.
///
/// To call one only makes it. `start` has it run beside its caller, and `co_await` runs it as a
/// part of its caller. So it should take by value whatever may be gone by the time that it ends.
template <class R>
class [[nodiscard("orrery: put co_await before this, or start(...) around it")]] ProcessOf
    : public detail::AwaitedByProcess {
 public:
  using Result = R;
  using ProcessResult = R;

  template <class... Parameters>
  struct Promise : detail::ResultFrame<R> {
    /// For no parameters, and for a lambda under clang, which does not pass its closure.
    Promise() = default;
    explicit Promise(const std::remove_reference_t<Parameters>&... arguments,
                     std::source_location here = std::source_location::current())
      requires(sizeof...(Parameters) > 0)
    {
      (check<Parameters>(arguments, here), ...);
    }

    ProcessOf get_return_object(std::source_location here = std::source_location::current()) {
      this->where = here;
      return ProcessOf(this);
    }

   private:
    template <class Parameter>
    static void check([[maybe_unused]] const std::remove_reference_t<Parameter>& argument,
                      [[maybe_unused]] const std::source_location& here) {
      if constexpr (detail::MayDangle<Parameter>) {
        detail::check_outlasts_call(std::addressof(argument), here);
      }
    }
  };

  detail::CallAwaiter<R> awaiter_in(detail::ProcessFrame& frame) const {
    frame.begin_call(frame_.get());
    return {{}, static_cast<detail::ResultFrame<R>*>(frame_.get())};
  }
  detail::OwnedWait into_wait() { return start(std::move(*this)).into_wait(true); }
  detail::OwnedFrame into_frame() { return std::move(frame_); }

 private:
  explicit ProcessOf(detail::ProcessFrame* frame) : frame_(frame) {}

  detail::OwnedFrame frame_;
};

using Process = ProcessOf<void>;

namespace detail {
ProcessHandle start_frame(OwnedFrame frame);
}  // namespace detail

/// Has a process begin as soon as the caller waits, at the same simulated time. Gives its
/// `ProcessHandle`, or a `ProcessHandleOf<R>`. If it throws while none waits for it, the run fails.
template <class R>
auto start(ProcessOf<R> process) {
  detail::OwnedFrame frame = process.into_frame();
  if constexpr (std::is_void_v<R>) {
    return detail::start_frame(std::move(frame));
  } else {
    auto box = std::make_shared<std::optional<R>>();
    if (frame) static_cast<detail::ResultFrame<R>&>(*frame).box = box;
    return ProcessHandleOf<R>(detail::start_frame(std::move(frame)), std::move(box));
  }
}

/// The running process.
ProcessHandle this_process();

}  // namespace orrery

template <class R, class... Parameters>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): ProcessOf is a type of ours.
struct std::coroutine_traits<orrery::ProcessOf<R>, Parameters...> {
  using promise_type = typename orrery::ProcessOf<R>::template Promise<Parameters...>;
};
