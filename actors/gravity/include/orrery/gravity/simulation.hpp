#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/model.hpp>
#include <orrery/node.hpp>
#include <orrery/task.hpp>

namespace orrery {
class Checkpoint;
}

namespace orrery::gravity {

/// What an isolated system conserves, for some bodies or for all.
struct Totals {
  double kinetic = 0;
  double potential = 0;
  Vector momentum;
  Vector angular_momentum;

  double energy() const { return kinetic + potential; }
  Totals& operator+=(const Totals& other);
};

/// The change of the energy, as a share of its initial value. A system that is barely bound has
/// next to none, so the share is of 1% of the potential energy if that is more.
double energy_error(const Totals& initial, const Totals& now);

/// A system of bodies, shared out among a group of actors, as the root task sees it. How a run is
/// cut into calls changes no bit of its result. Copies are handles to the same system.
///
///     Simulation simulation = co_await Simulation::start(bodies, {.dt = 0.01, .end = at_time(9)});
///     co_await simulation.finish();
///     const std::vector<Body> moved = co_await simulation.bodies();
class Simulation {
 public:
  /// How long the steps have taken, without the sums of energy between them.
  struct Stepping {
    Duration wall{};
    Duration runtime{};  ///< By `orrery::now()`, which on the switch is virtual.
  };

  /// Throws `std::invalid_argument` for bodies or a model that make no sense.
  static Task<Simulation> start(std::span<const Body> bodies, Model model);
  /// Like `start`, for one that has yet to be restored from a checkpoint. It takes the bodies as
  /// they first started.
  static Task<Simulation> blank(std::span<const Body> bodies, Model model);

  /// Takes all the steps that are left. Throws `RuinedRun`.
  Task<> finish();
  /// Takes at least one step towards a `share` of the run, from 0 to 1, unless that is done. It
  /// goes on for no more than a moment, and not beyond `last_step`. Throws `RuinedRun`.
  Task<> advance_towards(double share, std::int64_t last_step = INT64_MAX);

  const Clock& clock() const;
  /// How much of the run has been done, from 0 to 1.
  double progress() const;
  bool has_reached(double share) const;
  const Stepping& stepping() const;

  /// In the order in which they were given.
  Task<std::vector<Body>> bodies() const;
  /// They cost about as much as a step.
  Task<Totals> totals() const;
  const Totals& initial_totals() const;
  /// The bodies' own gravity at each, in the order in which they were given.
  Task<std::vector<Field>> field() const;
  /// The worst `Tree::sampled_error` of the run's checks and of the present. 0 for direct sums.
  Task<double> force_error() const;

  /// Adds the state, in parts whose names start with `name`. The run that restores it has to have
  /// the same model, but for `end` and `max_energy_error`.
  void add_to(Checkpoint& checkpoint, const std::string& name);
  /// Throws a `CheckpointError` if the restored state does not lie on the way to the end.
  void check_restored() const;

  /// Whether the next step will be cut short, to land on the time of the end. `advance_towards`
  /// stops there, since it is the last moment that this run shares with a longer one.
  bool is_about_to_land() const;
  /// Whether that step has been taken. What is saved now cannot be carried on.
  bool has_landed() const;

  /// Ends the actors, and frees their bodies.
  Task<> destroy() const;

 private:
  struct State;
  explicit Simulation(std::shared_ptr<State> state) : state_(std::move(state)) {}

  Clock mark(double share) const;
  Task<> check_energy(double limit) const;

  std::shared_ptr<State> state_;
};

}  // namespace orrery::gravity
