#pragma once

#include <orrery/process/model.hpp>

namespace orrery {

namespace detail {

/// Until the end of the scope, the next model to be made is this trial's.
class Making {
 public:
  explicit Making(Trial& trial);
  Making(const Making&) = delete;
  Making& operator=(const Making&) = delete;
  ~Making();

 private:
  std::shared_ptr<struct NodeProcesses> node_;
  Environment* outer_;
};

/// Takes the steps before `time`, but stops after about `most`. Gives whether it has got there.
bool advance(const Model& model, double time, std::uint64_t most);
/// Whether nothing more can happen.
bool has_run_dry(const Model& model);

}  // namespace detail

/// One run of a model, here and now. It needs a node, such as the root task's, but no other.
///
/// A process that fails makes a run throw `std::runtime_error`. The model can then still be read.
template <std::derived_from<Model> M>
class Simulation {
 public:
  /// The model is made as `M(arguments...)`.
  template <class... Arguments>
  explicit Simulation(std::uint64_t seed = 1, Arguments&&... arguments) : own_trial_{.seed = seed} {
    make(own_trial_, std::forward<Arguments>(arguments)...);
  }

  /// With the seed and the parameters of `trial`, which has to outlive it.
  template <class... Arguments>
  explicit Simulation(Trial& trial, Arguments&&... arguments) {
    make(trial, std::forward<Arguments>(arguments)...);
  }

  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  /// Does all that is due before `time`, which becomes the model's `now()`.
  void run_until(double time) { detail::advance(*model_, time, UINT64_MAX); }
  /// Runs until nothing more can happen.
  void run() { run_until(std::numeric_limits<double>::infinity()); }

  M& operator*() const { return *model_; }
  M* operator->() const { return model_.get(); }

 private:
  struct End {
    void operator()(M* model) const {
      model->end_processes();
      delete model;
    }
  };

  template <class... Arguments>
  void make(Trial& trial, Arguments&&... arguments) {
    const detail::Making making(trial);
    model_.reset(new M(std::forward<Arguments>(arguments)...));
    const detail::Running running(model_->environment());
    detail::begin_processes(*model_);
  }

  Trial own_trial_;
  std::unique_ptr<M, End> model_;
};

}  // namespace orrery
