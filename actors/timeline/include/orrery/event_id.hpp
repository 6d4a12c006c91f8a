#pragma once

#include <cstdint>

namespace orrery {

/// Of events at one time, those of the lowest level come first.
class Priority {
 public:
  static constexpr int limit = 63;

  Priority() = default;
  /// Throws `std::out_of_range` unless it is from -63 to 63.
  explicit Priority(int level) : level_(level) {
    if (level < -limit || level > limit) refuse(level);
  }

  int level() const { return level_; }

 private:
  [[noreturn]] static void refuse(int level);

  int level_ = 0;
};

/// Names an event of a timeline, so that it can be cancelled. It can be kept, sent and saved. By
/// default it names none.
struct EventId {
  double time = -1;
  // What these hold is not promised.
  std::uint64_t order = 0;
  std::uint32_t sender = 0;
  std::uint32_t target = 0;
};

struct EventOptions {
  /// The level of its `Priority`.
  int priority = 0;
  /// Where to leave its name.
  EventId* id = nullptr;
};

}  // namespace orrery
