#include "inbox.hpp"

#include <orrery/portal.hpp>

#include "node.hpp"

namespace orrery::detail {

Inbox::~Inbox() {
  actions_.consume_all([](const Action* action) { delete action; });
}

void Inbox::post(Action action) {
  actions_.push(new Action(std::move(action)));
  // Both sides exchange, sequentially consistent: either the node's next look finds this action,
  // or this thread finds the flag down and wakes it.
  if (signalled_.exchange(true)) return;
  const std::scoped_lock lock(endpoint_mutex_);
  if (endpoint_ != nullptr) endpoint_->wake();
}

bool Inbox::run_one() {
  Action* action = nullptr;
  if (!actions_.pop(action) && !(signalled_.exchange(false) && actions_.pop(action))) return false;
  (*std::unique_ptr<Action>(action))();
  return true;
}

void Inbox::hold() {
  if (holds_++ == 0) endpoint_->expect_wake(true);
}

void Inbox::release() {
  if (--holds_ == 0) endpoint_->expect_wake(false);
}

void Inbox::close() {
  const std::scoped_lock lock(endpoint_mutex_);
  endpoint_ = nullptr;
}

std::shared_ptr<Inbox> open_inbox() {
  const std::shared_ptr<Inbox>& inbox = Node::current().inbox();
  inbox->hold();
  return {inbox.get(), [inbox](Inbox* same) { inbox->post([same] { same->release(); }); }};
}

void post_from_outside(Inbox& inbox, const Address& to, HandlerId handler,
                       std::vector<std::byte> payload) {
  if (to.node < 0) throw std::logic_error("a message was sent to an empty Ref");
  inbox.post([to, handler, payload = std::move(payload)] {
    post_encoded(to, handler, pace_for(to), {}, payload);
  });
}

}  // namespace orrery::detail
