#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "timeline_node.hpp"

namespace orrery::detail {

/// Where windows are so short that nodes mostly wait for each other, this brings all elements to
/// one node, has it run them alone, and takes them back. Among threads, elements that cannot
/// move stay, and the one node stands in for the others.
///
/// Where an element lives changes no result, so it can go by the clock. It moves nothing until the
/// waiting has cost a fair part of what the moves would, and asks for more after each
/// disappointment.
class Gathering {
 public:
  /// How many windows the nodes run before their first pause in a run, and before later ones.
  static std::uint64_t first_pause(std::span<const DrivenArray> arrays);
  static std::uint64_t pause_after(std::uint64_t windows);

  /// For the outcomes of a pause, while the arrays are frozen. Gives that of the one node, which is
  /// empty if gathering is not worth it.
  Task<TimelineNode::Outcome> consider(Group<TimelineNode> nodes,
                                       std::span<const DrivenArray> arrays,
                                       std::span<const TimelineNode::Outcome> paused, double until);

 private:
  bool is_worth(double cost, double gain) const { return lost_ >= patience_ * cost && gain > cost; }

  // These are multiples of the moves' cost.
  static constexpr double first_patience = 0.125;
  static constexpr double first_stay = 64;
  static constexpr double longest_stay = 1024;

  double lost_ = 0;          ///< Seconds of waiting, since the last attempt.
  double last_waiting_ = 0;  ///< In a window, at the last pause.
  double patience_ = first_patience;
  double stay_ = first_stay;  ///< After which all nodes try again, as they may have become quicker.
  std::size_t bytes_ = 0;     ///< What there was to move, when that was last measured.
};

}  // namespace orrery::detail
