#pragma once

#include <orrery/detail/request.hpp>

#include <functional>
#include <map>

namespace orrery::detail {

/// What a node is to do later, in order of time and then of asking.
class Timers {
 public:
  /// The message that an action holds, if any, as back-pressure knows it.
  struct Delayed {
    Address receiver;
    std::size_t bytes;
  };

  explicit Timers(Node& node) : node_(node) {}

  TimerKey add(net::Time delay, std::function<void()> action, const Delayed& message = {});
  void cancel(const TimerKey& key);

  bool empty() const { return pending_.empty(); }
  net::Time next_due() const { return empty() ? forever : pending_.begin()->first.due; }

  /// Runs the first action if it is due by `now`, and says whether it did.
  bool run_one(net::Time now);
  /// Runs this action, due or not, unless it has been cancelled.
  bool run_now(const TimerKey& key);

 private:
  struct Pending {
    std::function<void()> action;
    Delayed message;
  };

  Node& node_;
  std::map<TimerKey, Pending> pending_;
  std::uint64_t serial_ = 0;
};

}  // namespace orrery::detail
