#pragma once

// Replications of a model over all nodes, and all that it takes to write one.

#include <orrery/process.hpp>
#include <orrery/study.hpp>

namespace orrery {

struct RunOptions;

struct ExperimentOptions {
  /// Statistics start afresh at this time.
  double warm_up = 0;
  /// A replication lasts until this time, even if it comes to a standstill. If it is infinite, it
  /// ends when nothing more can happen.
  double until = std::numeric_limits<double>::infinity();
  std::uint64_t seed = 1;
  /// Whether replication r of every setting has the same seed.
  bool common_random_numbers = true;
  double confidence = 0.95;
};

/// Runs one trial, on the node on which it is called.
using TrialFunction = Task<Measures> (*)(Trial& trial);

namespace detail {

Task<Study> run_experiment(std::string name, TrialFunction function, std::int64_t replications,
                           ExperimentOptions options, Sweep sweep,
                           const RunOptions* saving = nullptr);
/// Through the warm-up and to the end, in portions between which the node does its other work.
Task<> run_trial(Model& model, Trial& trial);

template <class M>
Task<Measures> run_model(Trial& trial) {
  const Simulation<M> simulation(trial);
  co_await run_trial(*simulation, trial);
  Measures measures = simulation->measures();
  if constexpr (requires { simulation->report(measures); }) simulation->report(measures);
  co_return measures;
}

}  // namespace detail

/// Runs `replications` of each setting of a model, each on whichever node is free. The results do
/// not depend on the nodes. They are what its statistics report, and whatever its member
/// `void report(Measures&)` adds.
///
/// With `--checkpoint DIR` each is saved as it ends, and `--resume DIR` runs those that are
/// missing, once a few saved ones have shown that the model is the same. A trial that fails ends
/// the experiment with a `std::runtime_error` that names it.
template <class M>
Task<Study> replicate(std::int64_t replications, ExperimentOptions options = {},
                      const Sweep& sweep = Sweep()) {
  static_assert(std::derived_from<M, Model> && std::is_default_constructible_v<M>,
                "orrery: to be replicated, a class has to derive from orrery::Model, and take its "
                "settings from parameter(name, default), not from a constructor's arguments.");
  if constexpr (std::derived_from<M, Model> && std::is_default_constructible_v<M>) {
    return detail::run_experiment(detail::name_of(typeid(M)), detail::run_model<M>, replications,
                                  options, sweep);
  } else {
    return {};
  }
}

/// The same under a name of the caller's, and with `saving` in place of the command line's flags.
template <std::derived_from<Model> M>
Task<Study> replicate(const std::string& name, const RunOptions& saving, std::int64_t replications,
                      ExperimentOptions options = {}, const Sweep& sweep = Sweep()) {
  return detail::run_experiment(name, detail::run_model<M>, replications, options, sweep, &saving);
}

/// The same for any simulation, such as a timeline of arrays that `function` puts on its own node.
/// It is for `function` to heed the trial's seed, warm-up and end.
inline Task<Study> replicate(TrialFunction function, std::int64_t replications,
                             ExperimentOptions options = {}, const Sweep& sweep = Sweep()) {
  return detail::run_experiment("experiment", function, replications, options, sweep);
}

}  // namespace orrery
