#include "timeline_node.hpp"

#include <orrery/actor.hpp>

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
    Task<> turn = request_now(element, turn_handler, {}, [](Bytes /*nothing*/) {});
    co_await turn;
  } catch (const ActorError&) {  // NOLINT(bugprone-empty-catch): its end is as good as its answer.
  }
}

TimelineNode::Failure failure_of(const ActorError& error) {
  return {error.node(), error.actor(), error.text()};
}

/// Tells whether one node still does better than all did. What it has gained lets it get over an
/// interruption, but not over windows that have become long.
class TimeAccount {
 public:
  explicit TimeAccount(const TimelineNode::RunGathered& run, std::uint64_t events)
      : seconds_a_window_(run.seconds_a_window),
        most_(std::max(run.seconds_to_spare, 2e-3)),
        balance_(run.seconds_to_spare),
        events_(events),
        deadline_(clock_ + Duration(run.most_seconds)) {}

  /// After each window, with the count of events so far.
  bool is_time_to_stop(std::uint64_t events) {
    constexpr std::uint64_t events_between_looks = 256;
    balance_ += seconds_a_window_;
    if (events - events_ < events_between_looks) return false;
    const Duration clock = now();
    const double least = static_cast<double>(events - events_) * least_seconds_an_event;
    balance_ = std::min(most_, balance_ - std::max(least, (clock - clock_).count()));
    clock_ = clock;
    events_ = events;
    return balance_ < 0 || clock > deadline_;
  }

 private:
  double seconds_a_window_;
  double most_;
  double balance_;
  std::uint64_t events_;
  Duration clock_ = now();
  Duration deadline_;
};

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

TimelineNode::Holdings TimelineNode::on(ListHoldings list) {
  Holdings holdings{.bytes = scheduler_.pending_bytes()};
  if (!list.with_elements) return holdings;
  for (const DrivenArray& array : scheduler_.population().arrays()) {
    ArrayShard& shard = shard_of(array.handle.id);
    Writer measure(nullptr, copy_buffers);
    for (const std::uint32_t index : holdings.indices.emplace_back(shard.residents())) {
      array.codec->save.get()(shard.element(index), measure);
    }
    holdings.bytes += measure.size();
  }
  return holdings;
}

inline bool TimelineNode::begin_window(double start, double until, Outcome& outcome) try {
  ++outcome.report.windows;
  scheduler_.open_window(start, until);
  return scheduler_.work();
} catch (const ActorError& error) {
  outcome.failure = failure_of(error);
  return true;
}

Task<> TimelineNode::finish_window(bool exchanges, Outcome& outcome) {
  try {
    do {
      const std::optional<Address> busy = scheduler_.busy_element();
      Task<> pause = busy ? wait_for_turn(*busy) : sleep_for({});
      co_await pause;
      scheduler_.population().refresh();
      if (exchanges) exchange_.pass_early_batches();
    } while (!scheduler_.work());
  } catch (const ActorError& error) {
    outcome.failure = failure_of(error);
  }
}

void TimelineNode::end_run(double until, Outcome& outcome) {
  outcome.now = until == never ? std::max(scheduler_.latest(), exchange_.latest()) : until;
  const std::uint64_t windows = outcome.report.windows;
  outcome.report = scheduler_.end_run(outcome.now, outcome.births);
  outcome.report.windows = windows;
  for (const DrivenArray& array : scheduler_.population().arrays()) {
    outcome.sizes.push_back(shard_of(array.handle.id).size());
  }
}

Task<TimelineNode::Outcome> TimelineNode::on(RunAlone run) {
  scheduler_.begin_run();
  Outcome outcome;
  for (double start = 0; (start = scheduler_.earliest()) < run.until;) {
    if (!begin_window(start, run.until, outcome)) co_await finish_window(false, outcome);
    if (outcome.failure) co_return outcome;
  }
  end_run(run.until, outcome);
  co_return outcome;
}

Task<TimelineNode::Outcome> TimelineNode::on(RunGathered run) {
  if (run.gathered == Gathered::events) co_return co_await stand_in(run);
  scheduler_.population().declare(run.gathered);
  Outcome outcome;
  TimeAccount account(run, scheduler_.events());
  for (double start = 0; (start = scheduler_.earliest()) < run.until;) {
    if (!begin_window(start, run.until, outcome)) co_await finish_window(false, outcome);
    scheduler_.file();
    if (outcome.failure || !scheduler_.departures().are_none() || scheduler_.awaits_births()) break;
    if (account.is_time_to_stop(scheduler_.events())) break;
  }
  scheduler_.population().declare(Gathered::none);
  co_return outcome;
}

// The others stand still only while they would have nothing to do. So they go on when an event has
// sent a message, and now and then for their timers, and are stopped again once all is silent.
Task<TimelineNode::Outcome> TimelineNode::stand_in(RunGathered run) {
  constexpr Duration longest_stop = std::chrono::milliseconds(4);
  constexpr Duration longest_wait = std::chrono::milliseconds(1);
  Outcome outcome;
  TimeAccount account(run, scheduler_.events());
  bool is_window_over = true;
  bool goes_on = true;
  const auto act = [&](const StoppedNodes& nodes) {
    if (!nodes.are_silent()) return;
    const std::vector<Population*> populations = scheduler_.take_over(nodes);
    const Duration end = now() + longest_stop;
    for (;;) {
      if (is_window_over) {
        const double start = scheduler_.earliest();
        goes_on = start < run.until && !scheduler_.awaits_births() &&
                  !account.is_time_to_stop(scheduler_.events());
        if (!goes_on) return;
        ++outcome.report.windows;
        scheduler_.open_window(start, run.until);
      }
      is_window_over = scheduler_.work(nodes, populations);
      if (is_window_over) continue;
      if (scheduler_.busy_element() || !nodes.are_silent() || now() > end) return;
    }
  };
  scheduler_.population().declare(Gathered::events);
  try {
    for (Duration last_progress = now(); goes_on && now() < last_progress + longest_wait;) {
      co_await sleep_for({});
      const std::uint64_t earlier = scheduler_.events();
      stop_other_nodes(act);
      if (scheduler_.events() != earlier) last_progress = now();
    }
  } catch (const ActorError& error) {
    outcome.failure = failure_of(error);
  }
  scheduler_.population().declare(Gathered::none);
  scheduler_.hand_back();
  co_return outcome;
}

Task<double> TimelineNode::synchronise_among_many(Member me, bool failed, double until) {
  scheduler_.population().refresh();
  exchange_.bulletin() = scheduler_.bulletin();
  const double start = co_await exchange_.synchronise(failed);
  const Bulletin agreed = std::exchange(exchange_.bulletin(), {});
  scheduler_.expect_birth(agreed.next_birth);
  const bool has_births = agreed.next_birth <= start && start < until;
  if (start == -never || (!has_births && !agreed.has_moves)) co_return start;

  scheduler_.pass_on();
  if (has_births) exchange_.bulletin() = scheduler_.number_births(start);
  if (Causes* const causes = scheduler_.causes()) co_await causes->exchange(me);
  co_await exchange_.synchronise(false);
  scheduler_.expect_growth(std::exchange(exchange_.bulletin(), {}));
  co_return start;
}

Task<TimelineNode::Outcome> TimelineNode::run(Member me, double until, std::uint64_t most_windows) {
  scheduler_.begin_run();
  const std::uint64_t earlier_births = scheduler_.births();
  Outcome outcome;
  WindowTimer timer;
  for (;;) {
    if (Causes* const causes = scheduler_.causes()) co_await causes->exchange(me);
    const bool failed = outcome.failure.has_value();
    const bool pauses = outcome.report.windows == most_windows;
    Task<double> agreement = scheduler_.is_among_many()
                                 ? synchronise_among_many(me, failed, pauses ? -never : until)
                                 : exchange_.synchronise(failed);
    const double start = co_await agreement;
    if (start == -never) co_return outcome;
    if (start >= until) break;

    const bool is_timed = most_windows - outcome.report.windows <= WindowTimer::windows;
    if (is_timed) timer.begin(start, scheduler_.events());
    if (pauses) {
      const bool has_births = scheduler_.births() > earlier_births || scheduler_.awaits_births();
      outcome.pause = Pause{start, timer.mean(), has_births};
      co_return outcome;
    }
    scheduler_.postpone_pause();
    if (!begin_window(start, until, outcome)) co_await finish_window(true, outcome);
    if (is_timed) timer.end_work(scheduler_.events());
  }
  end_run(until, outcome);
  co_return outcome;
}

}  // namespace orrery::detail
