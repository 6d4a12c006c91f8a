#pragma once

#include <orrery/timeline.hpp>

#include <fmt/core.h>

#include "timeline_node.hpp"

namespace orrery::detail {

/// What the caller's node keeps of a timeline.
///
/// The coroutines are static, and share the state, so that they may outlive the `Timeline`.
struct TimelineState {
  using Pointer = std::shared_ptr<TimelineState>;

  ArrayHandle array;
  TimelineOptions options;
  std::optional<Group<TimelineNode>> nodes;  ///< Made when first needed.
  double now = 0;
  std::uint64_t scheduled = 0;
  EventBatch unsent;
  bool occupied = false;  ///< Stays set if what it was doing fails or is cancelled.

  void check_free() const {
    if (!occupied) return;
    throw std::logic_error(
        "a timeline does one thing at a time, and cannot go on after a run that failed or was "
        "cancelled");
  }

  void check_time(const char* what, double time) const {
    if (time >= now) return;
    throw std::invalid_argument(
        fmt::format("cannot {} time {}: the timeline is at {}", what, time, now));
  }

  /// The node that holds every element, if that is known.
  std::optional<int> only_node() const {
    if (array.placement.nodes > 1 || shard_of(array.id).migrates()) return std::nullopt;
    return array.placement.first_node;
  }

  Task<> occupy() {
    check_free();
    shard_of(array.id);
    occupied = true;
    if (nodes) co_return;
    nodes = co_await spawn_group<TimelineNode>(node_count(), array, options);
    co_await (*nodes)[this_node()].ask<TimelineNode::Introduce>(*nodes);
  }

  static Task<TimelineReport> run_until(Pointer self, double time);
  static Task<> migrate(Pointer self, std::vector<Migration> moves, ElementCodec codec);
  static Task<std::size_t> balance(Pointer self, ElementCodec codec);
};

}  // namespace orrery::detail
