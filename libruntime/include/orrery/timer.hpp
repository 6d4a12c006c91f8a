#pragma once

#include <orrery/detail/request.hpp>
#include <orrery/node.hpp>

#include <vector>

namespace orrery {

class Timer;

namespace detail {
Timer post_after(Duration delay, const Address& to, HandlerId handler,
                 std::vector<std::byte> payload);
/// Rounds to the endpoint's clock. Too long a duration becomes `forever`.
net::Time ticks_of(Duration duration);
}  // namespace detail

/// A message that `Ref::send_after` has yet to send. The job does not end while one is pending.
/// It is trivially copyable, and can be sent.
class Timer {
 public:
  Timer() = default;

  /// Does nothing if the message has been sent. From another node it takes a message's time.
  void cancel() const;

 private:
  friend Timer detail::post_after(Duration, const detail::Address&, detail::HandlerId,
                                  std::vector<std::byte>);

  detail::TimerKey key_;
  int node_ = -1;
};

/// Ends after `duration`, while the node runs other actors.
Task<> sleep_for(Duration duration);

}  // namespace orrery
