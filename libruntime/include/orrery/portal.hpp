#pragma once

#include <orrery/ref.hpp>

#include <memory>
#include <vector>

namespace orrery {

namespace detail {

class Inbox;

/// A way into a node for another thread, which keeps the job from ending.
std::shared_ptr<Inbox> open_inbox();
void post_from_outside(Inbox& inbox, const Address& to, HandlerId handler,
                       std::vector<std::byte> payload);

}  // namespace detail

/// Lets a thread of the user's own send to an actor.
///
/// Make it in a handler or task, and hand it to the thread. The job does not end until the portal
/// and all its copies are destroyed. After the job has failed, what is sent is dropped.
template <class T>
class Portal {
 public:
  explicit Portal(Ref<T> actor) : actor_(actor), inbox_(detail::open_inbox()) {}

  /// Like `Ref::send`, from any thread.
  template <class M = detail::Deduced, class... Fields>
  void send(Fields&&... fields) const {
    using Message = detail::MessageFrom<M, Fields...>;
    if constexpr (detail::must_handle<T, Message>()) {
      detail::post_from_outside(
          *inbox_, detail::RefAccess::address(actor_), detail::message_handler<T, Message, false>,
          detail::encoded(detail::make_message<Message>(std::forward<Fields>(fields)...)));
    }
  }

 private:
  Ref<T> actor_;
  std::shared_ptr<detail::Inbox> inbox_;
};

}  // namespace orrery
