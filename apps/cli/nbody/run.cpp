#include "cli/nbody/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <orrery/checkpoint.hpp>
#include <orrery/gravity.hpp>
#include <orrery/io/state_hash.hpp>

#include "cli/job.hpp"
#include "cli/nbody/resume.hpp"
#include "cli/progress.hpp"

namespace nbody {
namespace {

using orrery::Task;
using orrery::gravity::Model;
using orrery::gravity::RuinedRun;
using orrery::gravity::Simulation;
using orrery::io::InputError;

/// One simulation from start to end, with whatever records it.
class Run {
 public:
  Run(const Job& job, const Settings& settings, cli::Checkpoints& checkpoints)
      : job_(job), settings_(settings), checkpoints_(checkpoints) {}

  Task<cli::Summary> perform() {
    const auto make = checkpoints_.resuming() ? Simulation::blank : Simulation::start;
    Simulation simulation = co_await make(job_.bodies, job_.model);
    const cli::Checkpoints::Contents contents = [&](orrery::Checkpoint& checkpoint) {
      simulation.add_to(checkpoint, "");
      checkpoint.add_variable("history", history_);
    };
    co_await checkpoints_.resume(contents);
    if (checkpoints_.resuming()) {
      co_await check_resumed(simulation, job_.model, *settings_.checkpoints.resume);
    }
    start_recorders(simulation);
    co_await observe(simulation);

    for (cli::Progress progress("nbody"); !simulation.has_reached(1);) {
      co_await simulation.advance_towards(next_share(), checkpoints_.next_pause());
      progress.show(simulation.progress());
      co_await observe(simulation);
      if (!simulation.has_landed()) co_await checkpoints_.reach(simulation.clock().step, contents);
    }
    co_await simulation.finish();  // A run that resumes at its end is judged too.
    for (const auto& recorder : recorders_) recorder->finish(frame_);
    stepping_ = simulation.stepping();
    co_return summary(simulation.initial_totals());
  }

  const Simulation::Stepping& stepping() const { return stepping_; }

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
    recorders_ = make_recorders(job_.outputs, job_.bodies.size(), history_);
    if (!checkpoints_.resuming()) return;
    for (Recorder* const recorder : take_due(simulation)) {
      if (!recorder->has_history()) recorder->next_frame = 0;
    }
    if (!job_.outputs.animation.empty()) checkpoints_.warn_of_film(job_.outputs.animation);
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

  cli::Summary summary(const orrery::gravity::Totals& initial) const {
    const auto count = static_cast<double>(bodies_.size());
    const double interactions =
        count * (count - 1) * static_cast<double>(frame_.clock.step - checkpoints_.first_step());
    orrery::io::StateHash hash;
    hash.add(std::as_bytes(frame_.bodies));
    cli::Summary summary;
    summary.add("bodies", bodies_.size())
        .add("steps", frame_.clock.step)
        .add("time", frame_.clock.time)
        .add("blocks", job_.model.blocks)
        .add("schedule", job_.model.tour == orrery::Tour::ring ? "ring" : "cube")
        .add("instruction_set", std::string(orrery::gravity::instruction_set()))
        .add("energy_initial", initial.energy())
        .add("energy_final", frame_.totals->energy())
        .add("energy_error", energy_error(initial, *frame_.totals))
        .add("seconds", stepping_.wall.count())
        .add("interactions_per_second",
             interactions == 0 ? 0 : interactions / stepping_.wall.count())
        .add("state_hash", hash.text());
    return summary;
  }

  const Job& job_;
  const Settings& settings_;
  cli::Checkpoints& checkpoints_;
  History history_;
  std::vector<std::unique_ptr<Recorder>> recorders_;
  std::vector<Body> bodies_;
  Frame frame_;
  Simulation::Stepping stepping_;
};

void check_blocks(const Job& job, int nodes) {
  if (const int most = orrery::gravity::most_blocks(nodes); job.model.blocks > most) {
    throw InputError(
        fmt::format("--blocks {}: every two blocks meet at every step, so there may be "
                    "{} at most; {} suit this system",
                    job.model.blocks, most, orrery::gravity::default_blocks(job.bodies.size())));
  }
  constexpr std::size_t fair_share = 16;  // With fewer bodies a node, more blocks would not help.
  if (job.model.blocks >= nodes || job.bodies.size() < fair_share * nodes) return;
  cli::warn(fmt::format("only {0} of the {1} nodes will have work; to use all, give --blocks {1}",
                        job.model.blocks, nodes));
}

std::string advice_for(const RuinedRun& ruin, const Model& model) {
  if (ruin.cause == RuinedRun::Cause::collision) return "give --softening";
  if (ruin.cause == RuinedRun::Cause::no_force) return "give --dt";
  return fmt::format(
      "give {}{}, or a larger --softening; to accept the error, raise --max-energy-error",
      model.dt == 0 ? "a smaller --accuracy"
                    : "a shorter --dt, or --integrator hermite without --dt",
      model.precision == Precision::f32 ? ", or --precision f64" : "");
}

}  // namespace

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const Job job = prepare(settings, invocation.seed);
  cli::Checkpoints checkpoints("nbody", settings.checkpoints, job.model.end.step);
  require_same(job, checkpoints);
  try {
    return cli::run_job(invocation, [&](orrery::Runtime& runtime) {
      check_blocks(job, runtime.node_count());
      Run run(job, settings, checkpoints);
      cli::Summary summary = checkpoints.run(runtime, [&] { return run.perform(); });
      if (runtime.switch_report()) {
        summary.add("virtual_stepping_seconds", run.stepping().runtime.count());
      }
      if (!job.columns.empty()) summary.add("columns", job.columns);
      summary.add("G", job.model.gravity);
      if (!job.time_unit.empty()) summary.add("time_unit", job.time_unit);
      if (!job.outputs.picture.empty()) summary.add("picture", job.outputs.picture.string());
      return summary;
    });
  } catch (const RuinedRun& ruin) {
    throw std::runtime_error(fmt::format("{}; {}", ruin.finding, advice_for(ruin, job.model)));
  }
}

}  // namespace nbody
