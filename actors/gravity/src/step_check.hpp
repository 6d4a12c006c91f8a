#pragma once

// The total energy is blind to light bodies, and tells neither who has gone astray nor when. So
// every step of every body is looked at too, for the price of a few multiplications.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/ruined_run.hpp>

namespace orrery::gravity {

/// Something that happened to one body in one step.
struct Incident {
  enum class Kind { rough_step, close_pass, not_finite, vanishing_step, endless_step };

  Kind kind = Kind::rough_step;
  std::int64_t body = 0;  ///< Its place in its block, and once reported, in the input.
  Clock clock;
  double size = 0;
};

RuinedRun ruin_by(const Incident& incident);
/// `roughest` is the step that is most likely to blame, among those after `first_step`.
RuinedRun ruin_by_energy(double error, Clock clock, const Incident& roughest,
                         std::int64_t first_step);

/// What a light body's errors are measured against, as its orbit is at the start.
struct Reference {
  /// That of its motion and of the potential around it, or the mean of its orbit if that is less.
  /// It is infinite for a body that shows in the total energy.
  double speed = HUGE_VAL;
  /// A symplectic method keeps an energy that is a little off the true one, most of all in a close
  /// pass. A body that starts in one is never rid of this share of its binding energy.
  double start_error = 0;
};

/// Empty for the integrators that judge their own steps.
std::vector<Reference> references_for(std::span<const Body> bodies, const Model& model);

template <class T>
concept Accelerated = std::same_as<decltype(T::acceleration), Vector>;

/// Watches the bodies of one block.
///
/// A step takes the acceleration to be linear in time. If it changes by Δa, and by the share s of
/// itself, the velocity is off by about s Δa dt. That is of third order in a step that follows an
/// encounter, and the whole of the false kick in one that jumps over it. The symplectic
/// methods make good most of it as the encounter ends, and so are allowed ten times the limit.
/// Hermite's error stays, but is of fifth order: the energy is off by about 2 s (Δa dt)².
class StepCheck {
 public:
  StepCheck() = default;
  /// `drift` is the velocity of the system as a whole.
  StepCheck(const Model& model, Vector drift, std::vector<Reference> references);

  /// Looks at the step of length `dt` that has just led to `clock`.
  template <Accelerated Each>
  void inspect(std::span<const Body> bodies, const std::vector<Each>& before,
               const std::vector<Each>& after, double dt, Clock clock) {
    if (clock.step == 1) inspect_start(clock);
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      const Vector kick = (after[i].acceleration - before[i].acceleration) * dt;
      const double kick2 = dot(kick, kick);
      const bool is_smooth = kick2 <= safe_kicks2_[i] && kick2 * bodies[i].mass <= roughest_.size;
      if (is_smooth) continue;
      look_closer(i, bodies[i], before[i].acceleration, after[i].acceleration, dt, clock);
    }
  }
  template <Accelerated Each>
  void inspect_finiteness(std::span<const Body> bodies, const std::vector<Each>& pulls,
                          Clock clock) {
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      if (is_finite(bodies[i].position + bodies[i].velocity + pulls[i].acceleration)) continue;
      report(Incident::Kind::not_finite, i, clock);
    }
  }
  /// Only the first is kept.
  void report(Incident::Kind kind, std::size_t body, Clock clock, double size = 0);

  const std::optional<Incident>& ruin() const { return ruin_; }
  /// The step with the greatest m (Δa dt)², which is its `size`.
  const Incident& roughest() const { return roughest_; }

 private:
  void inspect_start(Clock clock);
  void look_closer(std::size_t i, const Body& body, Vector before, Vector after, double dt,
                   Clock clock);

  bool is_hermite_ = false;
  double max_energy_error_ = 0;
  double tolerance_ = 0;
  double softening_ = 0;
  Vector drift_;
  std::vector<Reference> references_;
  std::vector<double> safe_kicks2_;  // The (Δa dt)² that passes, whatever share of a it is.
  std::optional<Incident> ruin_;
  Incident roughest_;
};

}  // namespace orrery::gravity
