#include "timers.hpp"

#include <orrery/timer.hpp>

#include <cmath>

#include "control.hpp"
#include "trace/tracer.hpp"

namespace orrery {

namespace detail {

TimerKey Timers::add(net::Time delay, std::function<void()> action) {
  const net::Time now = endpoint_.now();
  const TimerKey key{.due = now + std::min(delay, forever - now), .serial = ++serial_};
  if (const auto& tracer = Node::current().tracer)
    action = tracer->timer_action(key, std::move(action));
  pending_.emplace(key, std::move(action));
  return key;
}

bool Timers::run_one(net::Time now) {
  return next_due() <= now && run_now(pending_.begin()->first);
}

bool Timers::run_now(const TimerKey& key) {
  const auto timer = pending_.extract(key);
  if (timer) timer.mapped()();
  return !timer.empty();
}

net::Time ticks_of(Duration duration) {
  if (std::isnan(duration.count())) throw std::invalid_argument("a duration is not a number");
  if (duration >= Duration(forever) / 2) return forever;
  return std::chrono::round<net::Time>(std::max(duration, Duration::zero()));
}

Timer post_after(Duration delay, const Address& to, HandlerId handler,
                 std::vector<std::byte> payload) {
  if (to.node < 0) throw std::logic_error("a message was sent to an empty Ref");
  Node& node = Node::current();
  Timer timer;
  timer.node_ = node.id;
  timer.key_ = node.timers.add(ticks_of(delay),
                               [to, handler, sender = node.running, payload = std::move(payload)] {
                                 const Acting acting(sender);
                                 post_encoded(to, handler, pace_for(to), {}, payload);
                               });
  return timer;
}

namespace {

struct CancelTimer {
  static constexpr Route route = Route::node;
  net::Time::rep due = 0;
  std::uint64_t serial = 0;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.timers.cancel({net::Time(due), serial});
  }
};

class Sleeper final : public Waiter {
 public:
  Sleeper(Timers& timers, net::Time delay)
      : timers_(timers), key_(timers.add(delay, [this] { wake(); })) {}
  ~Sleeper() override { timers_.cancel(key_); }

 private:
  Timers& timers_;
  TimerKey key_;
};

}  // namespace
}  // namespace detail

void Timer::cancel() const {
  detail::Node& node = detail::Node::current();
  if (node_ == node.id) {
    node.timers.cancel(key_);
  } else if (node_ >= 0) {
    detail::tell(node_, detail::CancelTimer{key_.due.count(), key_.serial});
  }
}

Task<> sleep_for(Duration duration) {
  detail::Sleeper sleeper(detail::Node::current().timers, detail::ticks_of(duration));
  co_await sleeper;
}

}  // namespace orrery
