#include "timeline_node.hpp"

#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>

namespace orrery::detail {

namespace {

/// A question that any element answers, when it has dealt with what came before.
struct Turn {};

const HandlerId turn_handler = register_handler(
    {.run = [](void* /*element*/,
               const Envelope& envelope) { answer(decode<Request>(envelope.payload), Nothing{}); },
     .message = &typeid(Turn),
     .asks = true});

Task<> wait_for_turn(Address element) {
  try {
    co_await request_now<void>(element, turn_handler, Turn{});
  } catch (const ActorError&) {  // NOLINT(bugprone-empty-catch): its end is as good as its answer.
  }
}

/// So many events for one node do not wait for the end of the window.
constexpr std::size_t early_batch = 512;

Key key_of_events_from(int node) { return {.source = static_cast<std::uint64_t>(node)}; }

}  // namespace

void TimelineNode::on(const Introduce& introduce) {
  group_ = introduce.group;
  for (const DrivenArray& array : scheduler_.population().arrays()) {
    monitor(self<TimelineNode>(), shard_on(array.handle.id, this_node()));
  }
}

void TimelineNode::on(const Down& array) {
  if (array.failed) throw std::runtime_error(array.reason);  // Or this would count as handling it.
  if (--arrays_left_ > 0) return;
  // The group's handle is copied into the coroutine, which outlives this member.
  detach([](Group<TimelineNode> group) -> Task<> { co_await group.destroy(); }(group_));
}

void TimelineNode::on(const Distribute& distribute) {
  scheduler_.population().refresh();
  scheduler_.distribute(distribute.events);
}

void TimelineNode::post_events(std::size_t least) {
  scheduler_.departures().hand_over(least, [this](int node, const EventBatch& batch) {
    post(this_array<TimelineNode>()[node], key_of_events_from(this_node()), batch);
    ++notices_out_[node].batches;
  });
}

Task<double> TimelineNode::synchronise(Member me, bool failed) {
  if (Causes* const causes = scheduler_.causes()) co_await causes->exchange(me);
  const double earliest = failed ? -never : scheduler_.earliest();
  notices_out_.resize(me.size());
  notices_in_.resize(me.size());
  post_events(1);
  for (Notice& notice : notices_out_) {
    notice.earliest = earliest;
    notice.latest = scheduler_.latest();
  }
  Task<> exchange = me.complete_exchange(notices_out_, notices_in_);
  scheduler_.file();
  co_await exchange;
  std::ranges::fill(notices_out_, Notice{});
  scheduler_.departures().forget_earliest();

  double start = never;
  for (int node = 0; node < me.size(); ++node) {
    start = std::min(start, notices_in_[node].earliest);
    latest_elsewhere_ = std::max(latest_elsewhere_, notices_in_[node].latest);
    for (std::uint64_t left = notices_in_[node].batches; left > 0; --left) {
      const EventBatch batch = co_await receive<EventBatch>(key_of_events_from(node));
      scheduler_.population().refresh();
      scheduler_.accept(batch);
    }
  }
  scheduler_.population().refresh();
  co_return start;
}

Task<TimelineNode::Outcome> TimelineNode::advance(std::optional<Member> me, double until) {
  scheduler_.population().refresh();
  Outcome outcome;
  double start = 0;
  for (;;) {
    if (me) {
      start = co_await synchronise(*me, outcome.failure.has_value());
    } else {
      start = outcome.failure ? -never : scheduler_.earliest();
    }
    if (start == -never || start >= until) break;
    try {
      scheduler_.open_window(start, until);
      while (!scheduler_.work()) {
        post_events(early_batch);
        const std::optional<Address> busy = scheduler_.busy_element();
        Task<> pause = busy ? wait_for_turn(*busy) : sleep_for({});
        co_await pause;
        scheduler_.population().refresh();
      }
    } catch (const ActorError& error) {
      outcome.failure = {error.node(), error.actor(), error.text()};
    }
  }
  if (start == -never) co_return outcome;
  outcome.now = until == never ? std::max(scheduler_.latest(), latest_elsewhere_) : until;
  outcome.report = scheduler_.end_run(outcome.now, outcome.births);
  for (const DrivenArray& array : scheduler_.population().arrays()) {
    outcome.sizes.push_back(shard_of(array.handle.id).size());
  }
  co_return outcome;
}

}  // namespace orrery::detail
