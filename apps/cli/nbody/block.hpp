#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <orrery/group.hpp>

#include "cli/nbody/gravity.hpp"

namespace nbody {

/// What an isolated system conserves, for some bodies or for all.
struct Totals {
  double kinetic = 0;
  double potential = 0;
  Vector momentum;
  Vector angular_momentum;

  double energy() const { return kinetic + potential; }
  Totals& operator+=(const Totals& other);
};

/// An actor that owns a run of consecutive bodies, and moves them.
class Block {
 public:
  /// All that a block needs in order to carry on.
  struct State {
    std::int64_t first = 0;  ///< The place of `bodies[0]` in the whole system.
    std::vector<Body> bodies;
    std::vector<Pull<double>> pulls;  ///< On each body, as the last step left them.
    std::vector<Vector> residues;     ///< What rounding has dropped from Hermite's positions.
    Clock clock;
  };
  struct Save {};

  Block(orrery::Index /*index*/, const Gravity& gravity) : gravity_(gravity) {}

  void on(State state) { state_ = std::move(state); }
  State on(Save /*save*/) const { return state_; }

  /// Finds the pulls that the first step needs.
  orrery::Task<> start(orrery::Member me);
  /// Takes steps until the clock has reached the step or the time of `pause`.
  orrery::Task<Clock> advance(orrery::Member me, Clock pause);
  orrery::Task<Totals> totals(orrery::Member me);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(state_);
  }

 private:
  orrery::Task<> leapfrog(const orrery::Member& me, double dt);
  orrery::Task<> euler(const orrery::Member& me, double dt);
  orrery::Task<> hermite(const orrery::Member& me, double dt);
  orrery::Task<double> choose_step(const orrery::Member& me) const;
  void kick(double dt);
  void drift(double dt);
  /// Moves the clock on by `dt`, or by less to land on the end, and returns by how much.
  double tick(double dt);
  void check_finite() const;
  [[noreturn]] void fail(std::size_t body, std::string_view cause) const;

  Gravity gravity_;
  State state_;
};

}  // namespace nbody
