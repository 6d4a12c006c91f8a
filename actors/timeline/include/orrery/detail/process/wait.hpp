#pragma once

// One thing that a process waits for, without the type of its result.

#include <boost/intrusive/list.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace orrery::detail {

class Combination;
class Environment;   // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final.
class ProcessState;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final.

using ListHook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
/// A member leaves it when it is destroyed.
template <class T>
using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

/// Lives in the pool of the running model's node. To make one throws if no model runs.
struct Pooled {
  static void* operator new(std::size_t size);  // NOLINT(misc-new-delete-overloads): it is sized.
  static void operator delete(void* block, std::size_t size) noexcept;
};

/// Something for a model to do at a simulated time.
class Step {
 public:
  enum class Lane : std::uint8_t { none, urgent, ready, later };
  enum class Kind : std::uint8_t { process, facility, other };

  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  virtual void take() = 0;

  // Where it is in the model's queue.
  std::uint32_t slot = 0;
  Lane lane = Lane::none;
  /// Lets the usual steps be called directly: a processor foresees that branch better.
  const Kind step_kind;

 protected:
  explicit Step(Kind own = Kind::other) : step_kind(own) {}
  ~Step() = default;
};

/// It lives apart from its coroutine's frame, which would keep room for every wait that it names.
///
/// A wait is decided at one step and done at a later one of the same time, as SimPy's events are
/// triggered and then processed. That gives both the same order of what happens at one time.
class Wait : public Step, public Pooled {
 public:
  enum class Stage : std::uint8_t { fresh, waiting, decided, done, closed };

  virtual ~Wait() = default;

  void open(ProcessState& process);
  void open(Combination& whole);
  /// What it waits for has come about.
  void decide();
  void take() override { finish(); }
  /// Closes it without a result, and gives back whatever it has been given.
  void abandon() noexcept;
  /// Closes it, and fills a `std::optional` of its result. Throws if it has been interrupted.
  void hand_over(void* result);

  /// Completes "… waits for".
  virtual std::string awaited() const = 0;
  /// Whether `hand_over` would throw, now that it is done.
  virtual bool has_failed() const { return false; }

  Stage stage = Stage::fresh;

 protected:
  ProcessState& process() const;
  /// Tells whoever waits. This may be the end of the wait's life.
  void finish();

 private:
  virtual void begin() = 0;
  /// Undoes what has happened up to its `stage`.
  virtual void withdraw() noexcept {}
  virtual void deliver(void* /*result*/) {}

  /// Null unless it is a part of one.
  Combination* whole() const;

  bool is_part_ = false;
  Step* owner_ = nullptr;  ///< Its combination, or else its process.
};

/// Abandons a wait, and fails the run if it was never awaited.
struct DropWait {
  void operator()(Wait* wait) const noexcept;
};
using OwnedWait = std::unique_ptr<Wait, DropWait>;

template <class R>
R result_of(Wait& wait) {
  if constexpr (std::is_void_v<R>) {
    wait.hand_over(nullptr);
  } else {
    std::optional<R> result;
    wait.hand_over(&result);
    return std::move(*result);
  }
}

/// For `Wait::deliver`.
template <class R, class... Arguments>
void set_result(void* result, Arguments&&... arguments) {
  static_cast<std::optional<R>*>(result)->emplace(std::forward<Arguments>(arguments)...);
}

}  // namespace orrery::detail
