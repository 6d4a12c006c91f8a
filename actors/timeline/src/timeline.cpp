#include <orrery/timeline.hpp>

#include <fmt/format.h>

#include <list>

#include "timeline_state.hpp"

namespace orrery::detail {

Task<std::vector<TimelineNode::Outcome>> TimelineState::run_on_all_nodes(Pointer self,
                                                                         double time) {
  const Group<TimelineNode> nodes = *self->nodes;
  std::uint64_t windows = 0;
  for (std::uint64_t most = Gathering::first_pause(self->arrays);;) {
    std::vector<TimelineNode::Outcome> outcomes =
        co_await nodes.run(&TimelineNode::run, time, most);
    if (!outcomes.front().pause) {
      outcomes.front().report.windows += windows;
      co_return outcomes;
    }
    const TimelineNode::Outcome gathered =
        co_await self->gathering.consider(nodes, self->arrays, outcomes, time);
    if (gathered.failure) co_return std::vector(1, gathered);
    windows += most + gathered.report.windows;
    most = gathered.report.windows > 0 ? Gathering::first_pause(self->arrays)
                                       : Gathering::pause_after(most);
  }
}

Task<TimelineReport> TimelineState::run_until(Pointer self, double time) {
  self->check_time("run until", time);
  co_await self->occupy();
  std::list<FrozenArray> frozen;
  for (const DrivenArray& array : self->arrays) {
    co_await frozen.emplace_back(array.handle.id).begin();
  }
  const Group<TimelineNode> nodes = *self->nodes;
  const std::optional<int> only_node = only_node_of(self->arrays);
  if (!self->unsent.events.empty()) {
    nodes[only_node.value_or(this_node())].send<TimelineNode::Distribute>(
        std::exchange(self->unsent, {}));
  }
  std::vector<TimelineNode::Outcome> outcomes;
  if (only_node) {
    outcomes.push_back(co_await nodes[*only_node].ask(TimelineNode::RunAlone{time}));
  } else {
    outcomes = co_await run_on_all_nodes(self, time);
  }

  TimelineNode::Outcome& first = outcomes.front();
  for (std::size_t i = 0; only_node && first.report.births > 0 && i < first.sizes.size(); ++i) {
    const ShardActor::Grow grow{first.sizes[i]};
    co_await ask_shards(self->arrays[i].handle.id, grow);
  }
  for (FrozenArray& array : frozen) co_await array.end();

  TimelineReport report{.windows = first.report.windows, .births = first.report.births};
  for (const TimelineNode::Outcome& outcome : outcomes) {
    if (const auto& failure = outcome.failure) {
      throw ActorError(ActorError::Kind::threw, failure->node, failure->actor, failure->text);
    }
    report.events += outcome.report.events;
    report.dropped += outcome.report.dropped;
    report.next = std::min(report.next, outcome.report.next);
  }
  self->now = std::max(self->now, first.now);
  self->unsent = std::move(first.births);
  self->occupied = false;
  co_return report;
}

Task<> TimelineState::migrate(Pointer self, std::vector<Migration> moves, ElementCodec codec) {
  const HostId array = self->arrays.front().handle.id;
  check_moves(array, moves);
  co_await self->occupy();
  co_await migrate_elements(array, moves, codec);
  self->occupied = false;
}

Task<std::size_t> TimelineState::balance(Pointer self, std::vector<ElementCodec> codecs) {
  co_await self->occupy();
  std::size_t moved = 0;
  for (std::size_t i = 0; i < codecs.size(); ++i) {
    moved += co_await balance_elements(self->arrays[i].handle.id, codecs[i]);
  }
  self->occupied = false;
  co_return moved;
}

UntypedTimeline::UntypedTimeline(std::vector<DrivenArray> arrays, const TimelineOptions& options)
    : state_(std::make_shared<TimelineState>(
          TimelineState{.arrays = std::move(arrays), .options = options})) {
  if (options.lookahead >= 0) return;
  throw std::invalid_argument(
      fmt::format("a timeline's lookahead cannot be {}: it is the least delay of an event for "
                  "another element",
                  options.lookahead));
}

double UntypedTimeline::now() const { return state_->now; }

void UntypedTimeline::schedule(double time, HostId array, std::optional<Index> target,
                               HandlerId handler, const EventOptions& options,
                               Bytes payload) const {
  state_->check_free();
  state_->check_time("schedule for", time);
  if (!target && options.id != nullptr) {
    throw std::invalid_argument("the events of schedule_all have no one id to be cancelled by");
  }
  const Priority priority(options.priority);
  const std::size_t number = number_of(array, state_->arrays);
  if (target) state_->arrays[number].handle.check_index(*target);
  const ElementIds ids = state_->ids();
  Pending event{.time = time,
                .sender = whole_host,
                .target = ids.of(number, target.value_or(ids.everyone()))};
  event.carry(priority.level(), state_->scheduled++, handler, payload);
  state_->unsent.add(event, payload);
  if (options.id != nullptr) *options.id = event.id();
}

void UntypedTimeline::cancel(const EventId& event) const {
  state_->check_free();
  if (event.time < state_->now) return;
  check_cancelled(event, state_->arrays);
  state_->unsent.add(Pending::cancellation_of(event), {});
}

Task<TimelineReport> UntypedTimeline::run_until(double time) const {
  return TimelineState::run_until(state_, time);
}

Task<> UntypedTimeline::migrate(std::span<const Migration> moves, ElementCodec codec) const {
  return TimelineState::migrate(state_, {moves.begin(), moves.end()}, codec);
}

Task<std::size_t> UntypedTimeline::balance(std::vector<ElementCodec> codecs) const {
  return TimelineState::balance(state_, std::move(codecs));
}

}  // namespace orrery::detail
