#include <orrery/timeline.hpp>

#include <fmt/core.h>

#include "timeline_state.hpp"

namespace orrery::detail {

Task<TimelineReport> TimelineState::run_until(Pointer self, double time) {
  self->check_time("run until", time);
  co_await self->occupy();
  FrozenArray frozen(self->array.id);
  co_await frozen.begin();
  const Group<TimelineNode> nodes = *self->nodes;
  const std::optional<int> only_node = self->only_node();
  if (!self->unsent.events.empty()) {
    nodes[only_node.value_or(this_node())].send<TimelineNode::Distribute>(
        std::exchange(self->unsent, {}));
  }
  std::vector<TimelineNode::Outcome> outcomes;
  if (only_node) {
    outcomes.push_back(co_await nodes[*only_node].ask(TimelineNode::RunAlone{time}));
  } else {
    outcomes = co_await nodes.run(&TimelineNode::run, time);
  }

  co_await frozen.end();

  TimelineReport report{.windows = outcomes[0].report.windows, .next = outcomes[0].report.next};
  for (const TimelineNode::Outcome& outcome : outcomes) {
    if (const auto& failure = outcome.failure) {
      throw ActorError(ActorError::Kind::threw, failure->node, failure->actor, failure->text);
    }
    report.events += outcome.report.events;
    report.dropped += outcome.report.dropped;
    self->now = std::max(self->now, time == never ? outcome.latest : time);
  }
  self->occupied = false;
  co_return report;
}

Task<> TimelineState::migrate(Pointer self, std::vector<Migration> moves, ElementCodec codec) {
  check_moves(self->array.id, moves);
  co_await self->occupy();
  co_await migrate_elements(self->array.id, moves, codec);
  self->occupied = false;
}

Task<std::size_t> TimelineState::balance(Pointer self, ElementCodec codec) {
  co_await self->occupy();
  const std::size_t moved = co_await balance_elements(self->array.id, codec);
  self->occupied = false;
  co_return moved;
}

UntypedTimeline::UntypedTimeline(const ArrayHandle& array, const TimelineOptions& options)
    : state_(std::make_shared<TimelineState>(TimelineState{.array = array, .options = options})) {
  if (options.lookahead > 0) return;
  throw std::invalid_argument(
      fmt::format("a timeline needs a positive lookahead, not {}: the least delay of an event for "
                  "another element",
                  options.lookahead));
}

double UntypedTimeline::now() const { return state_->now; }

void UntypedTimeline::schedule(double time, std::optional<Index> target, HandlerId handler,
                               Bytes payload) const {
  state_->check_free();
  state_->check_time("schedule for", time);
  if (target) state_->array.check_index(*target);
  Pending event{.time = time,
                .sender = whole_host,
                .target = static_cast<std::uint32_t>(target.value_or(whole_host))};
  const bool boxed = payload.size() > sizeof event.payload;
  event.stamp = Pending::stamp_of(state_->scheduled++, boxed, handler);
  if (!boxed) std::ranges::copy(payload, reinterpret_cast<std::byte*>(&event.payload));
  state_->unsent.add(event, payload);
}

Task<TimelineReport> UntypedTimeline::run_until(double time) const {
  return TimelineState::run_until(state_, time);
}

Task<> UntypedTimeline::migrate(std::span<const Migration> moves, ElementCodec codec) const {
  return TimelineState::migrate(state_, {moves.begin(), moves.end()}, codec);
}

Task<std::size_t> UntypedTimeline::balance(ElementCodec codec) const {
  return TimelineState::balance(state_, codec);
}

}  // namespace orrery::detail
