#pragma once

#include <orrery/timeline.hpp>

#include <fmt/format.h>

#include "gathering.hpp"
#include "timeline_node.hpp"

namespace orrery::detail {

/// What the caller's node keeps of a timeline.
///
/// The coroutines are static, and share the state, so that they may outlive the `Timeline`.
struct TimelineState {
  using Pointer = std::shared_ptr<TimelineState>;

  std::vector<DrivenArray> arrays;
  TimelineOptions options;
  std::optional<Group<TimelineNode>> nodes;  ///< Made when first needed.
  double now = 0;
  std::uint64_t scheduled = 0;
  EventBatch unsent;
  Gathering gathering;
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

  ElementIds ids() const { return ElementIds(arrays.size()); }

  Task<> occupy() {
    check_free();
    for (const DrivenArray& array : arrays) shard_of(array.handle.id);
    occupied = true;
    if (nodes) co_return;
    nodes = co_await spawn_group<TimelineNode>(node_count(), arrays, options);
    co_await (*nodes)[this_node()].ask<TimelineNode::Introduce>(*nodes);
  }

  /// Gives each node's outcome, or else the one failure. The first has the windows of the whole
  /// run.
  static Task<std::vector<TimelineNode::Outcome>> run_on_all_nodes(Pointer self, double time);
  static Task<TimelineReport> run_until(Pointer self, double time);
  static Task<> migrate(Pointer self, std::vector<Migration> moves, ElementCodec codec);
  static Task<std::size_t> balance(Pointer self, std::vector<ElementCodec> codecs);
};

}  // namespace orrery::detail
