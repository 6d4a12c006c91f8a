#pragma once

#include <span>
#include <vector>

#include <orrery/gravity/forces.hpp>

namespace orrery::gravity {

/// One member's side of the fast multipole method. Every member of the group makes each call.
///
/// The bodies stay with their members, in any order. For each call they are sorted through space,
/// and one member on each node works on a stretch of them. Keep a `Tree` from step to step, since
/// the stretches are cut by the work of the call before. The bits depend on how the bodies are
/// shared among the members, and not on the nodes.
class Tree {
 public:
  explicit Tree(const Gravity& gravity) : gravity_(gravity) {}

  /// Gravity at this member's bodies. The forces on all the bodies add up to zero.
  Task<> field(const Member& me, std::span<const Body> bodies, std::span<Field> result);

  /// The same, with `caution` raised for as long as a sample misses the model's `force_error`.
  /// Gives the sample's error.
  Task<double> checked_field(const Member& me, std::span<const Body> bodies,
                             std::span<Field> result);

  /// The 99th percentile of the relative error of an acceleration, over about a thousand bodies,
  /// against direct sums. That costs about as much as `field`.
  Task<double> sampled_error(const Member& me, std::span<const Body> bodies,
                             std::span<const Field> fields) const;

  /// Divides the error that is aimed at. It belongs in a checkpoint.
  double caution = 1;

 private:
  Gravity gravity_;
  std::vector<float> sample_work_;  // What each body that stands for others cost the last time.
};

}  // namespace orrery::gravity
