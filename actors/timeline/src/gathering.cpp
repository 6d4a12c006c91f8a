#include "gathering.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/options.hpp>

#include <algorithm>

namespace orrery::detail {

namespace {

constexpr double seconds_to_open_a_window = 0.4e-6;
// One node is to have room for them all.
constexpr Index most_gathered_elements = Index{1} << 20U;
constexpr std::size_t most_gathered_bytes = std::size_t{64} << 20U;

Index total_size(std::span<const DrivenArray> arrays) {
  Index total = 0;
  for (const DrivenArray& array : arrays) total += array.handle.current_size();
  return total;
}

bool may_move(std::span<const DrivenArray> arrays) {
  const auto moves = [](const DrivenArray& array) {
    return array.codec && array.handle.placement.function.get() == nullptr;
  };
  return std::ranges::all_of(arrays, moves) && total_size(arrays) <= most_gathered_elements;
}

/// The one node has to know where every element is.
bool may_stand_in(std::span<const DrivenArray> arrays) {
  return can_stop_other_nodes() && node_count() <= few_nodes &&
         std::ranges::all_of(arrays, &DrivenArray::gathers);
}

/// Roughly, there and back. The nodes meet about twenty times on the way.
double seconds_to_gather(std::span<const DrivenArray> arrays, std::size_t bytes,
                         double seconds_a_meeting) {
  const auto nodes = static_cast<double>(node_count());
  const double moving_or_stopping =
      may_move(arrays) ? 2e-6 * (static_cast<double>(total_size(arrays)) + nodes) : 100e-6 * nodes;
  return moving_or_stopping + (2e-9 * static_cast<double>(bytes)) + (20 * seconds_a_meeting);
}

/// Nothing if an element's `serialize` throws.
Task<std::vector<TimelineNode::Holdings>> list_holdings(Group<TimelineNode> nodes,
                                                        bool with_elements) {
  std::vector<Task<TimelineNode::Holdings>> answers(nodes.size());
  for (int node = 0; node < nodes.size(); ++node) {
    answers[node] = nodes[node].ask<TimelineNode::ListHoldings>(with_elements);
  }
  try {
    co_return co_await when_all(std::move(answers));
  } catch (const ActorError&) {
    co_return {};
  }
}

/// To one node, or else each to where it was. Gives false if one was busy, and has stayed.
Task<bool> move_holdings(std::span<const DrivenArray> arrays,
                         std::span<const TimelineNode::Holdings> holdings, std::optional<int> to) {
  bool all_have_moved = true;
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    std::vector<Migration> moves;
    for (int node = 0; node < std::ssize(holdings); ++node) {
      for (const Index index : holdings[node].indices[array]) {
        moves.push_back({index, to.value_or(node)});
      }
    }
    Task<std::vector<Migration>> moving =
        migrate_idle_elements(arrays[array].handle.id, std::move(moves), *arrays[array].codec);
    const std::vector<Migration> busy = co_await moving;
    all_have_moved = all_have_moved && busy.empty();
  }
  co_return all_have_moved;
}

}  // namespace

std::uint64_t Gathering::first_pause(std::span<const DrivenArray> arrays) {
  // A trace would lose the causes of the events that move.
  const bool may_gather = (may_move(arrays) || may_stand_in(arrays)) && !is_traced();
  // A pause takes a message to each node.
  return may_gather ? std::max<std::uint64_t>(WindowTimer::windows, node_count()) : UINT64_MAX;
}

std::uint64_t Gathering::pause_after(std::uint64_t windows) {
  return windows < 2048 ? 2 * windows : windows;
}

Task<TimelineNode::Outcome> Gathering::consider(Group<TimelineNode> nodes,
                                                std::span<const DrivenArray> arrays,
                                                std::span<const TimelineNode::Outcome> paused,
                                                double until) {
  TimelineNode::Outcome outcome;
  const TimelineNode::Pause& pause = *paused.front().pause;
  const double window = pause.times.whole;
  double all_work = 0;
  double waiting = window;
  for (const TimelineNode::Outcome& each : paused) {
    all_work += each.pause->times.work;
    waiting = std::min(waiting, window - each.pause->times.work);
  }
  // It may be too hopeful, since the one node stops if it is the slower.
  const double hoped_for = 0.75 * (all_work - (seconds_to_open_a_window * (node_count() - 1)));
  // A newborn is made on its own node.
  if (window < hoped_for || waiting < 0.15 * window || pause.has_births) {
    lost_ = last_waiting_ = 0;
    patience_ = std::max(patience_, first_patience);
    co_return outcome;
  }
  // What only one pause has seen may have been another program's doing.
  lost_ += std::min(waiting, last_waiting_) * static_cast<double>(paused.front().report.windows);
  last_waiting_ = waiting;

  const double gain = waiting * (until - pause.next) / pause.times.span;
  if (!is_worth(seconds_to_gather(arrays, bytes_, waiting), gain)) co_return outcome;

  const bool moves = may_move(arrays);
  const std::vector<TimelineNode::Holdings> holdings = co_await list_holdings(nodes, moves);
  Index living = 0;
  bytes_ = 0;
  for (const TimelineNode::Holdings& own : holdings) {
    bytes_ += own.bytes;
    for (const std::vector<std::uint32_t>& indices : own.indices) living += indices.size();
  }
  const double cost = seconds_to_gather(arrays, bytes_, waiting);
  if (!is_worth(cost, gain)) co_return outcome;

  double saved = 0;
  if (!holdings.empty() && (moves || may_stand_in(arrays)) &&
      bytes_ <= std::min(most_gathered_bytes, current_options().memory_cap / 8)) {
    const auto host = static_cast<int>(
        std::ranges::max_element(holdings, {}, &TimelineNode::Holdings::bytes) - holdings.begin());
    TimelineNode::RunGathered run{until, window, cost, stay_ * cost, Gathered::events};
    bool is_ready = true;
    if (moves) {
      run.gathered = living == total_size(arrays) ? Gathered::all : Gathered::living;
      is_ready = co_await move_holdings(arrays, holdings, host);
    }
    if (is_ready) {
      const Duration start = now();
      outcome = co_await nodes[host].ask(run);
      saved = (window * static_cast<double>(outcome.report.windows)) - (now() - start).count();
    }
    if (moves) co_await move_holdings(arrays, holdings, std::nullopt);
  }
  lost_ = 0;
  patience_ = saved > 0 ? 0 : 4 * std::max(patience_, first_patience);
  stay_ = saved > 0 ? std::min(2 * stay_, longest_stay) : first_stay;
  co_return outcome;
}

}  // namespace orrery::detail
