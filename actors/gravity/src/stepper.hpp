#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <orrery/gravity/forces.hpp>

#include "step_check.hpp"

namespace orrery::gravity {

/// The part of a system that one block is given.
struct Deal {
  std::vector<Body> bodies;
  /// How many of them, at the front, every block has. Block 0 answers for those.
  std::size_t shared = 0;
  std::vector<std::uint32_t> places;  ///< Of each in the input.
  std::uint32_t primary = 0;          ///< The place of the heaviest body of all.
  std::vector<Reference> references;
  Vector drift;  ///< The velocity of the system as a whole.
};

/// All that a block needs in order to carry on. Checkpoints hold these fields, in this order.
struct Saved {
  std::int64_t unused = 0;
  std::vector<Body> bodies;         ///< In the integrator's own coordinates.
  std::vector<Pull<double>> pulls;  ///< On each body, as the last step left them.
  std::vector<Vector> residues;     ///< What rounding has dropped from sums.
  Clock clock;
};

/// The longest step that a block could take now, and the body that limits it.
struct Wish {
  double length = HUGE_VAL;
  std::size_t body = 0;
};

/// An integrator, and the bodies of the block that it moves. Every block makes each call that takes
/// a `Member`.
class Stepper {
 public:
  Stepper(const Gravity& gravity, Deal& deal)
      : check(gravity.model, deal.drift, std::move(deal.references)),
        places(std::move(deal.places)),
        gravity_(gravity),
        model_(gravity.model),
        primary_(deal.primary) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Finds whatever the first step needs.
  virtual Task<> start(const Member& me) = 0;
  /// Only if the model has no step of its own. It changes nothing that is saved.
  virtual Task<Wish> wish(const Member& me, Clock now) = 0;
  /// `after` is the clock at the end of the step.
  virtual Task<> step(const Member& me, double dt, Clock after) = 0;
  virtual void inspect_finiteness(Clock now) = 0;

  virtual std::vector<Body> bodies() const = 0;
  /// `own` are its `bodies()`, less those that another block answers for.
  virtual Task<> field(const Member& me, std::span<const Body> own, std::span<Field> result) {
    return gravity_.field(me, own, result);
  }
  virtual Task<double> potential_energy(const Member& me, std::span<const Body> own) {
    return gravity_.potential_energy(me, own);
  }
  virtual Task<double> force_error(const Member& /*me*/) { co_return 0; }

  /// `numbers` are what else the integrator keeps. `restore` is given the sizes that `save` gave.
  virtual void save(Saved& saved, std::vector<double>& numbers) const = 0;
  virtual void restore(Saved saved, std::span<const double> numbers) = 0;

  StepCheck check;
  const std::vector<std::uint32_t> places;

 protected:
  Vector added_force(std::size_t i, const Body& body, const Body& primary, double time) const {
    return model_.added_force({body, places[i], time, primary, places[i] == primary_});
  }

  const Gravity& gravity_;
  const Model& model_;
  const std::uint32_t primary_;
};

/// Kahan's summation: in a close pass, rounding would otherwise outweigh a method's own error.
inline void add_exactly(Vector& sum, Vector& residue, Vector term) {
  const Vector move = residue + term;
  const Vector old = std::exchange(sum, sum + move);
  residue = move - (sum - old);
}

// `gravity` has to outlive each.
std::unique_ptr<Stepper> make_leapfrog(const Gravity& gravity, Deal& deal);  ///< And Euler's.
std::unique_ptr<Stepper> make_hermite(const Gravity& gravity, Deal& deal);
/// The massive bodies come first.
std::unique_ptr<Stepper> make_block_hermite(const Gravity& gravity, Deal& deal);
/// The shared bodies are the massive ones, in the order of `arrange`.
std::unique_ptr<Stepper> make_wisdom_holman(const Gravity& gravity, Deal& deal);
std::unique_ptr<Stepper> make_gauss_legendre(const Gravity& gravity, Deal& deal);

}  // namespace orrery::gravity
