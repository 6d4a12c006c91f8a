#pragma once

#include <span>
#include <vector>

#include <orrery/group.hpp>

#include "cli/nbody/block.hpp"

namespace orrery {
class Checkpoint;
}

namespace nbody {

/// Spawns the model's blocks, and sends each an equal run of the bodies.
orrery::Task<orrery::Group<Block>> deal(std::span<const Body> bodies, Model model);

/// A system of bodies, shared out among a group of blocks, as the root task sees it. How a run is
/// cut into calls changes no bit of its result.
class Simulation {
 public:
  static orrery::Task<Simulation> start(std::span<const Body> bodies, Model model);
  /// Like `start`, for one that has yet to be restored from a checkpoint.
  static orrery::Task<Simulation> blank(std::span<const Body> bodies, Model model);

  void add_to(orrery::Checkpoint& checkpoint);

  const Clock& clock() const { return clock_; }
  /// How much of the run has been done, from 0 to 1.
  double progress() const;
  /// Whether a `share` of the run, from 0 to 1, has been done.
  bool has_reached(double share) const;

  /// Steps towards that share, for no more than a moment, and not beyond `last_step`.
  orrery::Task<> advance_towards(double share, std::int64_t last_step = INT64_MAX);

  /// In the order in which they were given.
  orrery::Task<std::vector<Body>> bodies() const;
  orrery::Task<Totals> totals() const;

 private:
  Simulation(orrery::Group<Block> blocks, const Model& model, std::size_t bodies);
  Clock mark(double share) const;

  orrery::Group<Block> blocks_;
  Model model_;
  std::int64_t steps_a_moment_;
  Clock clock_;
};

}  // namespace nbody
