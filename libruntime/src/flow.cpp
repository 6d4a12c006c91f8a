#include "flow.hpp"

#include <fmt/format.h>

#include <atomic>

#include "control.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

namespace {

struct Crowding {
  static constexpr Route route = Route::node;
  Address actor;
  bool crowded = false;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.back_pressure.set_crowded(actor, crowded);
  }
};

}  // namespace

std::int64_t HandoverCounter::add(const Node& node, std::int64_t bytes) const {
  if (place.size == 0) return 0;
  auto& count = *reinterpret_cast<std::int64_t*>(node.endpoint.reach(owner, place));
  // Relaxed, as nothing else is learnt from it.
  return std::atomic_ref(count).fetch_add(bytes, std::memory_order_relaxed) + bytes;
}

const HandoverCounter& Flow::handover_counter() {
  if (handed_over_.place.size == 0) {
    net::RawBuffer memory = node_.endpoint.allocate(sizeof(std::int64_t));
    encode(std::int64_t{0}, memory.data());
    if (node_.endpoint.can_hand_over(memory, node_.id)) {
      handed_over_ = {node_.id, node_.endpoint.hand_over(std::move(memory))};
    }
  }
  return handed_over_;
}

void Flow::check_cap(const Envelope& latest) {
  const std::size_t waiting = held_bytes_ + node_.outbox.local().weight() +
                              node_.back_pressure.delayed_bytes() + node_.endpoint.backlog() +
                              handed_over_.add(node_, 0) + node_.inbox_weight();
  if (waiting <= cap_) return;
  node_.endpoint.fail(fmt::format(
      "more than {} bytes of messages wait on node {}, the latest being {}. Have the sender "
      "`co_await ref.room()`, or raise --memory-cap",
      cap_, node_.id, describe(latest)));
}

void Flow::hold(Mailbox& mailbox, const Envelope& envelope) {
  if (held_bytes_ > cap_) check_cap(envelope);
  held_bytes_ += weight_of(envelope);
  mailbox.records.push(envelope);
  if (node_.tracer) node_.tracer->held(mailbox);
  if (mailbox.records.weight() > window && handlers[envelope.handler].route == Route::actor) {
    warn(mailbox.crowd, envelope);
  }
}

Envelope Flow::release(Mailbox& mailbox) {
  held_bytes_ -= mailbox.records.weight();
  const Envelope envelope = mailbox.records.pop(node_.id);
  held_bytes_ += mailbox.records.weight();
  if (node_.tracer) node_.tracer->released(mailbox);
  if (mailbox.crowd && mailbox.records.weight() <= window / 2) relieve(mailbox.crowd);
  return envelope;
}

void Flow::hold_posted(Mailbox& mailbox, const Envelope& envelope) {
  hold(mailbox, envelope);
  Posted& posted = posted_[envelope.to];
  posted.bytes += weight_of(envelope);
  if (posted.bytes > window) warn(posted.crowd, envelope);
}

Envelope Flow::release_posted(Mailbox& mailbox) {
  const Envelope envelope = release(mailbox);
  const auto found = posted_.find(envelope.to);
  Posted& posted = found->second;
  posted.bytes -= weight_of(envelope);
  if (posted.crowd && posted.bytes <= window / 2) relieve(posted.crowd);
  if (posted.bytes == 0) posted_.erase(found);
  return envelope;
}

void Flow::warn(MaybeCrowd& crowd, const Envelope& latest) {
  if (!crowd) crowd = crowds_.emplace(latest.to, Crowd{});
  auto& [warned, credit] = (*crowd)->second;
  credit -= std::min(credit, weight_of(latest));
  if (credit == 0 && warned.insert({latest.source, latest.to}).second) {
    tell(latest.source, Crowding{latest.to, true});
  }
}

void Flow::lift_warnings(Crowd& crowd, std::size_t credit) {
  crowd.credit = credit;
  for (const auto& [node, actor] : std::exchange(crowd.warned, {})) {
    tell(node, Crowding{actor, false});
  }
}

void Flow::relieve(MaybeCrowd& crowd) {
  lift_warnings(crowds_.extract(*std::exchange(crowd, std::nullopt)).mapped(), 0);
}

void Flow::admit_more(const Address& actor) {
  for (auto [crowd, end] = crowds_.equal_range(actor); crowd != end; ++crowd) {
    lift_warnings(crowd->second, window);
  }
}

void Flow::admit_more_to_all() {
  if (!can_admit_more()) return;
  const std::size_t credit = std::max(window, held_bytes_ / crowds_.size());
  for (auto& [actor, crowd] : crowds_) lift_warnings(crowd, credit);
}

bool Flow::can_admit_more() const {
  return held_bytes_ < cap_ / 4 &&
         std::ranges::any_of(crowds_, [](const auto& each) { return !each.second.warned.empty(); });
}

}  // namespace orrery::detail
