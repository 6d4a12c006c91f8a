#pragma once

#include <orrery/detail/request.hpp>

#include <functional>
#include <map>

namespace orrery::detail {

/// What a node is to do later, in order of time and then of asking.
class Timers {
 public:
  explicit Timers(net::Endpoint& endpoint) : endpoint_(endpoint) {}

  TimerKey add(net::Time delay, std::function<void()> action);
  void cancel(const TimerKey& key) { pending_.erase(key); }

  bool empty() const { return pending_.empty(); }
  net::Time next_due() const { return empty() ? forever : pending_.begin()->first.due; }

  /// Runs the first action if it is due by `now`, and says whether it did.
  bool run_one(net::Time now);
  /// Runs this action, due or not, unless it has been cancelled.
  bool run_now(const TimerKey& key);

 private:
  net::Endpoint& endpoint_;
  std::map<TimerKey, std::function<void()>> pending_;
  std::uint64_t serial_ = 0;
};

}  // namespace orrery::detail
