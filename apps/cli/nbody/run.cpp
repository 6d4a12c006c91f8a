#include "cli/nbody/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include <orrery/checkpoint.hpp>
#include <orrery/io/state_hash.hpp>

#include "cli/job.hpp"
#include "cli/nbody/simulation.hpp"
#include <orrery/progress.hpp>

namespace nbody {
namespace {

using orrery::Task;

/// One simulation from start to end, with whatever records it.
class Run {
 public:
  Run(const Scenario& scenario, const Outputs& outputs, cli::Checkpoints& checkpoints)
      : scenario_(scenario), outputs_(outputs), checkpoints_(checkpoints) {}

  Task<cli::Summary> perform() {
    const auto make = checkpoints_.resuming() ? Simulation::blank : Simulation::start;
    Simulation simulation = co_await make(scenario_.bodies, scenario_.model);
    Totals initial;
    const cli::Checkpoints::Contents contents = [&](orrery::Checkpoint& checkpoint) {
      simulation.add_to(checkpoint);
      checkpoint.add_variable("initial totals", initial);
      checkpoint.add_variable("history", history_);
    };
    co_await checkpoints_.resume(contents);
    start_recorders(simulation);
    co_await observe(simulation);
    if (!checkpoints_.resuming()) initial = *frame_.totals;

    for (orrery::Progress progress("nbody"); !simulation.has_reached(1);) {
      const auto start = std::chrono::steady_clock::now();
      const orrery::Duration runtime_start = orrery::now();
      co_await simulation.advance_towards(next_share(), checkpoints_.next_pause());
      runtime_stepping_ += orrery::now() - runtime_start;
      stepping_ += std::chrono::steady_clock::now() - start;
      progress.show(simulation.progress());
      co_await observe(simulation);
      co_await checkpoints_.reach(simulation.clock().step, contents);
    }
    for (const auto& recorder : recorders_) recorder->finish(frame_);
    co_return summary(initial);
  }

  /// By the runtime's clock, which on the switch is virtual.
  orrery::Duration runtime_stepping() const { return runtime_stepping_; }

 private:
  static double share_of(const Recorder& recorder) {
    return static_cast<double>(recorder.next_frame) / recorder.frames;
  }

  double next_share() const {
    double share = 1;
    for (const auto& recorder : recorders_) share = std::min(share, share_of(*recorder));
    return share;
  }

  /// The recorders whose next frame the simulation has reached. Each then waits for another.
  std::vector<Recorder*> take_due(const Simulation& simulation) {
    std::vector<Recorder*> due;
    for (const auto& recorder : recorders_) {
      const int before = recorder->next_frame;
      while (recorder->next_frame <= recorder->frames &&
             simulation.has_reached(share_of(*recorder))) {
        ++recorder->next_frame;
      }
      if (recorder->next_frame != before) due.push_back(recorder.get());
    }
    return due;
  }

  /// What is due as a run resumes has been recorded already.
  void start_recorders(const Simulation& simulation) {
    recorders_ = make_recorders(outputs_, scenario_.bodies.size(), history_);
    if (!checkpoints_.resuming()) return;
    for (Recorder* const recorder : take_due(simulation)) {
      if (!recorder->has_history()) recorder->next_frame = 0;
    }
    if (!outputs_.animation.empty()) checkpoints_.warn_of_film(outputs_.animation);
  }

  /// Fetches what the recorders that are due, and the summary, need of this moment.
  Task<> observe(const Simulation& simulation) {
    const bool at_either_end = simulation.clock().step == 0 || simulation.has_reached(1);
    const std::vector<Recorder*> due = take_due(simulation);
    if (due.empty() && !at_either_end) co_return;

    bodies_ = co_await simulation.bodies();
    frame_ = {simulation.clock(), bodies_};
    if (at_either_end || std::ranges::any_of(due, &Recorder::needs_totals)) {
      frame_.totals = co_await simulation.totals();
    }
    for (Recorder* recorder : due) recorder->record(frame_);
  }

  cli::Summary summary(const Totals& initial) const {
    const double change = std::abs(frame_.totals->energy() - initial.energy());
    // A system that is barely bound has next to no energy to compare with.
    const double scale = std::max(std::abs(initial.energy()), std::abs(initial.potential) / 100);
    const double error = change == 0 ? 0 : change / scale;
    if (error > 0.01) {
      cli::warn(
          fmt::format("the energy has changed by {:.3g}%, so the steps are too long for some "
                      "encounter; try a smaller --dt, --softening or --integrator hermite",
                      100 * error));
    }

    const auto count = static_cast<double>(bodies_.size());
    const double interactions =
        count * (count - 1) * static_cast<double>(frame_.clock.step - checkpoints_.first_step());
    orrery::io::StateHash hash;
    hash.add(std::as_bytes(frame_.bodies));
    cli::Summary summary;
    summary.add("bodies", bodies_.size())
        .add("steps", frame_.clock.step)
        .add("time", frame_.clock.time)
        .add("blocks", scenario_.model.blocks)
        .add("schedule", scenario_.model.tour == orrery::Tour::ring ? "ring" : "cube")
        .add("instruction_set", std::string(instruction_set()))
        .add("energy_initial", initial.energy())
        .add("energy_final", frame_.totals->energy())
        .add("energy_error", error)
        .add("seconds", stepping_.count())
        .add("interactions_per_second", interactions == 0 ? 0 : interactions / stepping_.count())
        .add("state_hash", hash.text());
    return summary;
  }

  const Scenario& scenario_;
  const Outputs& outputs_;
  cli::Checkpoints& checkpoints_;
  History history_;
  std::vector<std::unique_ptr<Recorder>> recorders_;
  std::vector<Body> bodies_;
  Frame frame_;
  orrery::Duration stepping_{};
  orrery::Duration runtime_stepping_{};
};

void warn_of_idle_nodes(const Scenario& scenario, int nodes) {
  constexpr std::size_t fair_share = 16;  // With fewer bodies a node, more blocks would not help.
  if (scenario.model.blocks >= nodes || scenario.bodies.size() < fair_share * nodes) return;
  cli::warn(fmt::format("only {0} of the {1} nodes will have work; to use all, give --blocks {1}",
                        scenario.model.blocks, nodes));
}

/// Everything but the number of steps, which a run that resumes may raise.
void require_same(const Scenario& scenario, cli::Checkpoints& checkpoints) {
  const Model& model = scenario.model;
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(scenario.bodies)));
  constexpr const char* integrators[] = {"leapfrog", "euler", "hermite"};
  checkpoints.require("the number of bodies", std::to_string(scenario.bodies.size()));
  checkpoints.require("the first bodies' hash", hash.text());
  checkpoints.require("--integrator", integrators[static_cast<int>(model.integrator)]);
  checkpoints.require("--precision", model.precision == Precision::f64 ? "f64" : "f32");
  checkpoints.require("--blocks", std::to_string(model.blocks));
  checkpoints.require("--schedule", model.tour == orrery::Tour::ring ? "ring" : "cube");
  for (const auto& [name, number] : {std::pair("--G", model.gravity),
                                     {"--softening", model.softening},
                                     {"--dt", model.dt},
                                     {"--accuracy", model.accuracy},
                                     {"--until", model.end.time}}) {
    checkpoints.require(name, fmt::format("{}", number));
  }
}

}  // namespace

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const Scenario scenario = prepare(settings, invocation.seed);
  cli::Checkpoints checkpoints("nbody", settings.checkpoints, scenario.model.end.step);
  require_same(scenario, checkpoints);
  return cli::run_job(invocation, [&](orrery::Runtime& runtime) {
    warn_of_idle_nodes(scenario, runtime.node_count());
    Run run(scenario, settings.outputs, checkpoints);
    cli::Summary summary = checkpoints.run(runtime, [&] { return run.perform(); });
    if (runtime.switch_report()) {
      summary.add("virtual_stepping_seconds", run.runtime_stepping().count());
    }
    if (!settings.outputs.picture.empty()) {
      summary.add("picture", settings.outputs.picture.string());
    }
    return summary;
  });
}

}  // namespace nbody
