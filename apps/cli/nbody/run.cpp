#include "cli/nbody/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <orrery/checkpoint.hpp>
#include <orrery/gravity.hpp>
#include <orrery/io/state_hash.hpp>

#include "cli/job.hpp"
#include "cli/nbody/resume.hpp"
#include "cli/nbody/write_bodies.hpp"

namespace nbody {
namespace {

using orrery::Milestone;
using orrery::Task;
using orrery::gravity::Model;
using orrery::gravity::RuinedRun;
using orrery::gravity::Simulation;
using orrery::io::InputError;

/// One simulation from start to end, with whatever records it.
class Run {
 public:
  Run(Job& job, orrery::RunLoop& loop) : job_(job), loop_(loop) {}

  Task<cli::Summary> perform() {
    const bool resuming = co_await loop_.will_resume();
    if (resuming) co_await follow_checkpoint(job_, *loop_.options().resume);
    require_same(job_, loop_.checkpoint());
    const auto make = resuming ? Simulation::blank : Simulation::start;
    Simulation simulation = co_await make(job_.bodies, job_.model);
    simulation.add_to(loop_.checkpoint(), "");
    loop_.checkpoint().add_variable("history", history_);
    co_await loop_.resume(job_.model.end.step);
    if (resuming) co_await check_resumed(simulation, job_.model, *loop_.options().resume);
    if (!job_.outputs.animation.empty()) cli::warn_of_resumed_film(loop_, job_.outputs.animation);

    const auto recorders = make_recorders(job_.outputs, job_.bodies.size(), history_);
    job_.bodies = std::vector<Body>();  // The blocks have them now.
    for (const auto& recorder : recorders) {
      const auto record = [&, &one = *recorder] { return show(simulation, one); };
      loop_.frames(recorder->frames, record, !recorder->has_history());
    }
    const auto advance = [&](Milestone goal) { return towards(simulation, goal); };
    co_await loop_.run(milestone_of(simulation, 0), advance);

    co_await simulation.finish();  // A run that resumes at its end is judged too.
    force_error_ = co_await simulation.force_error();
    if (force_error_ > job_.model.force_error) {
      cli::warn(fmt::format(
          "a sample of the forces was off by {:.2g}, which is above --force-error", force_error_));
    }
    if (!job_.outputs.forces.empty()) {
      const std::vector<orrery::gravity::Field> fields = co_await simulation.field();
      write_forces(job_.outputs.forces, fields);
    }
    co_await look_at(simulation, true);
    for (const auto& recorder : recorders) recorder->finish(frame_);
    stepping_ = simulation.stepping();
    co_return summary(simulation.initial_totals());
  }

  const Simulation::Stepping& stepping() const { return stepping_; }

 private:
  /// The simulation decides whether it has reached the share that it was `asked` to.
  static Milestone milestone_of(const Simulation& simulation, double asked) {
    const double share = std::max(simulation.progress(), simulation.has_reached(asked) ? asked : 0);
    return {simulation.clock().step,
            simulation.has_reached(1) ? 1 : std::min(share, std::nextafter(1.0, 0.0))};
  }

  Task<Milestone> towards(Simulation& simulation, Milestone goal) {
    if (simulation.is_about_to_land()) co_await loop_.save_before_end();
    bodies_ = std::vector<Body>();  // The steps may need the memory.
    step_seen_ = -1;
    co_await simulation.advance_towards(goal.share, goal.step);
    co_return milestone_of(simulation, goal.share);
  }

  Task<> look_at(const Simulation& simulation, bool with_totals) {
    if (std::exchange(step_seen_, simulation.clock().step) != simulation.clock().step) {
      bodies_ = co_await simulation.bodies();
      frame_ = {simulation.clock(), bodies_};
    }
    if (with_totals) frame_.totals = co_await simulation.totals();
  }

  Task<> show(const Simulation& simulation, Recorder& recorder) {
    co_await look_at(simulation, recorder.needs_totals());
    recorder.record(frame_);
  }

  cli::Summary summary(const orrery::gravity::Totals& initial) const {
    const auto count = static_cast<double>(bodies_.size());
    const double interactions =
        count * (count - 1) * static_cast<double>(frame_.clock.step - loop_.first_step());
    orrery::io::StateHash hash;
    hash.add(std::as_bytes(frame_.bodies));
    cli::Summary summary;
    summary.add("bodies", bodies_.size())
        .add("steps", frame_.clock.step)
        .add("time", frame_.clock.time)
        .add("integrator", std::string(name_of(job_.model.integrator)))
        .add("dt", job_.model.dt == 0 ? cli::Value("adaptive") : cli::Value(job_.model.dt))
        .add("method", job_.model.uses_tree() ? "tree" : "direct")
        .add("force_error", force_error_)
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

  Job& job_;
  orrery::RunLoop& loop_;
  History history_;
  std::int64_t step_seen_ = -1;  ///< That of the frame.
  std::vector<Body> bodies_;
  Frame frame_;
  double force_error_ = 0;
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
  const bool shares_only_massless = job.model.integrator == Integrator::wisdom_holman ||
                                    job.model.integrator == Integrator::gauss_legendre;
  const std::size_t shared =
      shares_only_massless ? std::ranges::count(job.bodies, 0.0, &Body::mass) : job.bodies.size();
  if (job.model.blocks >= nodes || shared < fair_share * nodes) return;
  cli::warn(fmt::format("only {0} of the {1} nodes will have work; to use all, give --blocks {1}",
                        job.model.blocks, nodes));
}

std::string advice_for(const RuinedRun& ruin, const Model& model) {
  if (ruin.cause == RuinedRun::Cause::collision) return "give --softening";
  if (ruin.cause == RuinedRun::Cause::no_force) return "give --dt";
  std::string remedy =
      "a shorter --dt, or --integrator hermite without --dt, or a larger --softening";
  if (model.method == Method::tree) {
    remedy = "a shorter --dt, a smaller --force-error, or a larger --softening";
  } else if (model.integrator == Integrator::wisdom_holman) {
    remedy = "--integrator gauss-legendre, or a shorter --dt";
  } else if (model.integrator == Integrator::gauss_legendre) {
    remedy = model.dt == 0 ? "a larger --softening" : "a shorter --dt, or none";
  } else if (model.dt == 0 || model.integrator == Integrator::block_hermite) {
    remedy = "a smaller --accuracy, or a larger --softening";
  }
  return fmt::format("give {}{}; to accept the error, raise --max-energy-error", remedy,
                     model.precision == Precision::f32 ? ", or --precision f64" : "");
}

}  // namespace

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  Job job = prepare(settings, invocation.seed);
  orrery::RunLoop loop("orrery nbody", settings.checkpoints);
  loop.set_portion(INT64_MAX);  // The simulation pauses by itself.
  try {
    return cli::run_job(invocation, [&](orrery::Runtime& runtime) {
      check_blocks(job, runtime.node_count());
      Run run(job, loop);
      cli::Summary summary = cli::run_loop(runtime, loop, [&] { return run.perform(); });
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
