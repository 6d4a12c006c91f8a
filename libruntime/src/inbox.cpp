#include "inbox.hpp"

#include <orrery/portal.hpp>

#include <fmt/format.h>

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
  const std::scoped_lock lock(mutex_);
  if (endpoint_ != nullptr) endpoint_->wake();
}

// Relaxed throughout. A thread sees its own refusal, so none of its messages follows one that was
// dropped; and the node is woken, which orders the refusal before its next look.
void Inbox::send(const Address& to, HandlerId handler, std::vector<std::byte> payload) {
  constexpr std::size_t bookkeeping = 256;  // The queue's link, the action and their allocations.
  const std::size_t weight = payload.size() + bookkeeping;
  if (refuses_.load(std::memory_order_relaxed)) return;
  if (weight_.fetch_add(weight, std::memory_order_relaxed) > cap_) return refuse(to, handler);
  post([this, to, handler, weight, payload = std::move(payload)] {
    weight_.fetch_sub(weight, std::memory_order_relaxed);
    post_encoded(to, handler, pace_for(to), {}, payload);
  });
}

void Inbox::refuse(const Address& to, HandlerId handler) {
  const std::scoped_lock lock(mutex_);
  if (refuses_.exchange(true, std::memory_order_relaxed)) return;
  first_refused_ = {to, handler};
  endpoint_->wake();
}

bool Inbox::run_one() {
  if (refuses_.load(std::memory_order_relaxed)) [[unlikely]] {
    std::unique_lock lock(mutex_);
    const Context refused = first_refused_;
    lock.unlock();
    endpoint_->fail(fmt::format(
        "more than {} bytes of messages wait on node {}, the latest being {} through a Portal to "
        "{}. Have its thread wait for the actor now and then, or raise --memory-cap",
        cap_, endpoint_->node(), name_of(*handlers[refused.handler].message), locate(refused)));
  }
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
  const std::scoped_lock lock(mutex_);
  endpoint_ = nullptr;
  refuses_.store(true, std::memory_order_relaxed);
}

std::shared_ptr<Inbox> open_inbox() {
  const std::shared_ptr<Inbox>& inbox = Node::current().inbox();
  inbox->hold();
  return {inbox.get(), [inbox](Inbox* same) { inbox->post([same] { same->release(); }); }};
}

void post_from_outside(Inbox& inbox, const Address& to, HandlerId handler,
                       std::vector<std::byte> payload) {
  if (to.node < 0) throw std::logic_error("a message was sent to an empty Ref");
  inbox.send(to, handler, std::move(payload));
}

}  // namespace orrery::detail
