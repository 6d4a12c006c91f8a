#include "flow.hpp"

#include <orrery/ref.hpp>

#include <fmt/core.h>

#include "control.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

struct Flow::MarkReturned {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& envelope) const {
    --node.flow.marks_[envelope.source].unreturned;
    node.flow.wake_waiters();
  }
};

struct Flow::Mark {
  static constexpr Route route = Route::node;
  void arrive(Node& /*node*/, const Envelope& envelope) const {
    tell(envelope.source, MarkReturned{});
  }
};

struct Flow::Crowding {
  static constexpr Route route = Route::node;
  Address actor;
  bool crowded = false;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    if (crowded) {
      node.flow.crowded_.insert(actor);
    } else {
      node.flow.crowded_.erase(actor);
      node.flow.wake_waiters();
    }
  }
};

class Flow::RoomWaiter final : public Waiter {
 public:
  RoomWaiter(Flow& flow, const Address& actor) : flow_(flow), actor_(actor) {
    flow_.waiters_.push_back(this);
  }
  ~RoomWaiter() override { std::erase(flow_.waiters_, this); }

  const Address& actor() const { return actor_; }
  std::string awaited() const override {
    return fmt::format("room in the mailbox of an actor on node {}", actor_.node);
  }

 private:
  Flow& flow_;
  Address actor_;
};

void Flow::check_cap(const Envelope& latest) {
  const std::size_t waiting = held_bytes_ + node_.outbox.local().size() + node_.endpoint.backlog();
  if (waiting <= cap_) return;
  node_.endpoint.fail(fmt::format(
      "more than {} bytes of messages wait on node {}, the latest being {}. Have the sender "
      "`co_await ref.room()`, or raise --memory-cap",
      cap_, node_.id, describe(latest)));
}

void Flow::hold(Mailbox& mailbox, const Envelope& envelope) {
  if (held_bytes_ > cap_) check_cap(envelope);
  held_bytes_ += record_size(envelope.payload.size());
  mailbox.records.push(envelope);
  if (node_.tracer) node_.tracer->held(mailbox);
  if (mailbox.records.size() <= window || handlers[envelope.handler].route != Route::actor) return;
  const std::pair warning(envelope.source, envelope.to);
  if (std::ranges::find(mailbox.warned, warning) == mailbox.warned.end()) {
    mailbox.warned.push_back(warning);
    tell(envelope.source, Crowding{envelope.to, true});
  }
}

Envelope Flow::release(Mailbox& mailbox) {
  const Envelope envelope = mailbox.records.pop(node_.id);
  if (node_.tracer) node_.tracer->released(mailbox);
  held_bytes_ -= record_size(envelope.payload.size());
  if (!mailbox.warned.empty() && mailbox.records.size() <= window / 2) {
    for (const auto& [node, actor] : std::exchange(mailbox.warned, {})) {
      tell(node, Crowding{actor, false});
    }
  }
  return envelope;
}

bool Flow::has_room(const Address& actor) {
  // One mark may be out, so that the stream does not stand still while it returns.
  return marks_[actor.node].unreturned <= 1 && (crowded_.empty() || !crowded_.contains(actor));
}

Task<> Flow::room(const Address& actor) {
  Marks& marks = marks_[actor.node];
  const std::uint64_t sent = node_.outbox.bytes_sent_to(actor.node);
  // A node polls only while its producer waits, so for its own actors that is made to wait sooner.
  if (sent - marks.last_at >= (actor.node == node_.id ? window / 8 : window)) {
    marks.last_at = sent;
    ++marks.unreturned;
    tell(actor.node, Mark{});
  }
  return has_room(actor) ? Task<>() : wait_for_room(actor);
}

Task<> Flow::wait_for_room(Address actor) {
  RoomWaiter waiter(*this, actor);
  co_await waiter;
}

void Flow::wake_waiters() {
  for (RoomWaiter* waiter : waiters_) {
    if (has_room(waiter->actor())) waiter->wake();
  }
}

}  // namespace orrery::detail

orrery::Task<> orrery::AnyRef::room() const { return detail::Node::current().flow.room(address_); }
