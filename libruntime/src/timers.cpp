#include "timers.hpp"

#include <orrery/timer.hpp>

#include <cmath>

#include "control.hpp"
#include "trace/tracer.hpp"

namespace orrery {

namespace detail {

/// About what a delayed message takes beside its payload.
constexpr std::size_t bytes_per_timer = 200;

TimerKey Timers::add(net::Time delay, std::function<void()> action, const Delayed& message) {
  const net::Time now = node_.endpoint.now();
  const TimerKey key{.due = now + std::min(delay, forever - now), .serial = ++serial_};
  if (node_.tracer) action = node_.tracer->timer_action(key, std::move(action));
  pending_.emplace(key, Pending{std::move(action), message});
  return key;
}

void Timers::cancel(const TimerKey& key) {
  const auto timer = pending_.extract(key);
  if (!timer) return;
  const auto& [receiver, bytes] = timer.mapped().message;
  if (bytes != 0) node_.back_pressure.remove_delayed(receiver, bytes);
}

bool Timers::run_one(net::Time now) {
  return next_due() <= now && run_now(pending_.begin()->first);
}

bool Timers::run_now(const TimerKey& key) {
  const auto timer = pending_.extract(key);
  if (timer) timer.mapped().action();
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
  const net::Time ticks = ticks_of(delay);
  const std::size_t bytes = payload.size() + bytes_per_timer;
  node.outbox.check_cap(to, handler, bytes);
  node.back_pressure.add_delayed(to, bytes);
  auto send = [to, handler, sender = node.running, payload = std::move(payload)] {
    const Acting acting(sender);
    Node::current().back_pressure.remove_delayed(to, payload.size() + bytes_per_timer);
    post_encoded(to, handler, pace_for(to), {}, payload);
  };
  Timer timer;
  timer.node_ = node.id;
  timer.key_ = node.timers.add(ticks, std::move(send), {to, bytes});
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
