#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <orrery/gravity/forces.hpp>
#include <orrery/gravity/simulation.hpp>
#include <orrery/group.hpp>

#include "step_check.hpp"

namespace orrery::gravity {

/// The share by which a time may miss the end and still count as it. Rounding must not leave a
/// sliver of a step there, nor change a last step that fits.
constexpr double time_slack = 4 * std::numeric_limits<double>::epsilon();

/// Whether `clock` has reached the step or the time of `goal`, in either direction of time.
inline bool has_passed(Clock clock, Clock goal) {
  return clock.step >= goal.step || std::abs(clock.time) >= std::abs(goal.time);
}

/// An actor that owns a run of consecutive bodies, and moves them.
class Block {
 public:
  struct Deal {
    std::int64_t first = 0;
    std::vector<Body> bodies;
    std::vector<Reference> references;
    Vector drift;
  };
  struct GiveBodies {};

  /// A block that is ruined says so here and does not throw, so that the root can name the first
  /// incident of all, whichever node is quickest.
  struct Report {
    Clock clock;
    bool is_about_to_land = false;
    bool has_landed = false;
    std::optional<Incident> ruin;
    Incident roughest;
  };

  Block(Index /*index*/, const Gravity& gravity) : gravity_(gravity) {}

  void on(Deal deal);
  std::vector<Body> on(GiveBodies /*request*/) const { return state_.bodies; }

  /// Finds the pulls that the first step needs.
  Task<Report> start(Member me);
  /// Takes steps until the clock has reached the step or the time of `pause`. A step that lands on
  /// the end is taken only as the first.
  Task<Report> advance(Member me, Clock pause);
  Task<Totals> totals(Member me);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(state_);
  }

 private:
  /// All that a block needs in order to carry on. Checkpoints hold these fields, in this order.
  struct State {
    std::int64_t first = 0;  ///< The place of `bodies[0]` in the whole system.
    std::vector<Body> bodies;
    std::vector<Pull<double>> pulls;  ///< On each body, as the last step left them.
    std::vector<Vector> residues;     ///< What rounding has dropped from Hermite's positions.
    Clock clock;
  };

  struct Step {
    double dt = 0;
    double time = 0;     ///< At its end.
    bool lands = false;  ///< Whether a longer run would take another step here.
  };

  Task<> leapfrog(const Member& me, double dt);
  Task<> euler(const Member& me, double dt);
  Task<> hermite(const Member& me, double dt);
  /// Gives 0 on every block if the run cannot go on.
  Task<double> choose_dt(const Member& me);
  Step step_of(double dt) const;
  void kick(double dt);
  void drift(double dt);

  Gravity gravity_;
  State state_;
  std::vector<Pull<double>> earlier_pulls_;
  StepCheck check_;
};

}  // namespace orrery::gravity
