#include <orrery/detail/tracing.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/options.hpp>
#include <orrery/progress.hpp>
#include <orrery/run_loop.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <list>

#include "saver.hpp"
#include "time_series.hpp"

namespace orrery {
namespace {

using detail::next_multiple;

/// In seconds. Open MPI allows only one between SIGTERM and SIGKILL, most of which the save needs.
constexpr double period_while_saving = 0.1;
constexpr double period_otherwise = 0.5;

/// Something that is done now and then: every so many steps, or so many times in all.
struct Observer {
  LoopAction action;
  std::int64_t period = 0;
  int frames = 0;
  bool again_on_resume = false;
  Milestone next;

  bool is_due(Milestone at) const {
    return period > 0 ? at.step >= next.step : at.share >= next.share;
  }

  void move_past(Milestone at) {
    if (period > 0) {
      next = {next_multiple(at.step, period), 1};
      return;
    }
    int frame = std::max(0, static_cast<int>(at.share * frames) - 1);
    while (share_of(frame) <= at.share) ++frame;
    next = {INT64_MAX, share_of(frame)};
  }

  /// A little short, so that rounding does not put an even share one step late.
  double share_of(int frame) const {
    return static_cast<double>(frame) / frames * (frame < frames ? 1 - 1e-12 : 1);
  }
};

/// How many steps fit in one period. It goes by the runtime's clock, so that a replay, or a run on
/// the switch, pauses at the same steps.
class Stride {
 public:
  std::int64_t steps() const { return steps_; }

  void adapt(std::int64_t steps, Duration taken, double period) {
    const double fitting = static_cast<double>(steps) * period / std::max(taken.count(), 1e-9);
    steps_ = std::llround(std::clamp(fitting, 1.0, std::min(4 * static_cast<double>(steps_), 1e9)));
  }

 private:
  std::int64_t steps_ = 1;
};

/// Those of the command line. A program's later loops each have a directory within the first's.
RunOptions options_of_next_loop() {
  struct Loops {
    int made = 0;
  };
  RunOptions options = RunOptions::parse(arguments());
  const int number = ++detail::node_local<Loops>().made;
  if (number == 1) return options;
  const std::string folder = fmt::format("loop-{}", number);
  if (options.checkpoint) *options.checkpoint /= folder;
  if (options.resume) *options.resume /= folder;
  if (options.resume && !has_checkpoint(*options.resume)) options.resume.reset();
  return options;
}

Task<Milestone> reach(Task<> advancing, Milestone milestone) {
  co_await advancing;
  co_return milestone;
}

}  // namespace

RunStopped::RunStopped(int signal, std::int64_t step, const std::filesystem::path& directory)
    : Exit(128 + signal, fmt::format("stopped by {} at step {}; carry on with --resume {}",
                                     detail::name_of_signal(signal), step, directory.string())),
      step_(step) {}

class RunLoop::State {
 public:
  using Advance = std::function<Task<Milestone>(Milestone)>;

  State(const std::string& program, RunOptions options)
      : checkpoint(program), saver(std::move(options)), label_(program) {}

  Task<> resume() {
    refuse_second_run();
    co_await saver.open();
    if (!saver.is_resuming()) co_return;
    try {
      const Checkpoint whole = contents();
      co_await whole.restore(*saver.options().resume);
    } catch (const CheckpointError& error) {
      throw Exit(2, error.what());
    }
    if (step < 0) throw Exit(2, fmt::format("the checkpoint is at step {}, which cannot be", step));
    first_step = step;
    restored_ = true;
    saved_step_ = saves_where_it_resumed() ? step : -1;
  }

  Task<> run(Milestone at, Advance advance) {
    co_await saver.open();
    if (saver.is_resuming() && !restored_) {
      throw std::logic_error("a loop that runs from a Milestone has to resume() first");
    }
    refuse_second_run();
    has_run_ = true;
    step = at.step;
    for (Observer& observer : observers) {
      if (saver.is_resuming() && !observer.again_on_resume) observer.move_past(at);
    }
    co_await observe(at);
    for (Progress progress(label_, at.share); at.share < 1;) {
      const std::int64_t next_save = saver.next_save(step);
      at = co_await take_portion(advance, next_save);
      progress.show(at.share);
      co_await observe(at);
      if (step >= next_save) co_await save();
      if (at.share < 1) co_await stop_if_signalled();
    }
    co_await save_before_end();
    for (const detail::TimeSeries& one : series) one.write();
    co_await saver.close();
  }

  Task<> save_before_end() {
    if (!saver.options().every) co_await save();
    past_last_save_ = true;
  }

  Checkpoint checkpoint;
  std::function<void(Checkpoint&)> add_changing_parts;
  detail::Saver saver;
  std::vector<Observer> observers;
  std::list<detail::TimeSeries> series;
  std::optional<std::int64_t> portion;
  std::int64_t step = 0;
  std::int64_t first_step = 0;
  Duration stepping{};

 private:
  void refuse_second_run() const {
    if (!has_run_) return;
    throw std::logic_error(
        "a RunLoop runs once, as its checkpoint holds one step. Choose what to do by step() within "
        "one run, or make a loop for each phase");
  }

  Checkpoint contents() {
    Checkpoint whole = checkpoint;
    whole.add_variable("step", step);
    if (add_changing_parts) add_changing_parts(whole);
    return whole;
  }

  bool saves_where_it_resumed() const {
    std::error_code absent;
    return saver.is_saving() && std::filesystem::equivalent(*saver.options().checkpoint,
                                                            *saver.options().resume, absent);
  }

  Task<Milestone> take_portion(const Advance& advance, std::int64_t next_save) {
    const bool clocked = saver.is_saving() || !portion;
    const std::int64_t most =
        std::min(portion.value_or(INT64_MAX), clocked ? stride_.steps() : INT64_MAX);
    Milestone goal{std::min(step + std::min(most, INT64_MAX - step), next_save), 1};
    for (const Observer& observer : observers) {
      goal = {std::min(goal.step, observer.next.step), std::min(goal.share, observer.next.share)};
    }
    const Duration start = now();
    const auto real_start = std::chrono::steady_clock::now();
    const Milestone reached = co_await advance(goal);
    stepping += std::chrono::steady_clock::now() - real_start;
    stride_.adapt(reached.step - std::exchange(step, reached.step), now() - start,
                  saver.is_saving() ? period_while_saving : period_otherwise);
    co_return reached;
  }

  Task<> observe(Milestone at) {
    for (Observer& observer : observers) {
      if (!observer.is_due(at)) continue;
      observer.move_past(at);
      co_await observer.action();
    }
  }

  Task<> save() {
    if (!saver.is_saving() || past_last_save_ || saved_step_ == step) co_return;
    const Checkpoint whole = contents();
    co_await whole.save(*saver.options().checkpoint);
    saved_step_ = step;
    for (const detail::TimeSeries& one : series) one.write();
  }

  Task<> stop_if_signalled() {
    const int signal = co_await saver.signal();
    if (signal == 0) co_return;
    co_await save();
    throw RunStopped(signal, step, *saver.options().checkpoint);
  }

  std::string label_;
  Stride stride_;
  std::int64_t saved_step_ = -1;
  bool restored_ = false;
  bool has_run_ = false;
  bool past_last_save_ = false;
};

RunLoop::RunLoop(const std::string& name) : RunLoop(name, options_of_next_loop()) {}

RunLoop::RunLoop(const std::string& name, RunOptions options)
    : state_(std::make_unique<State>(name, std::move(options))) {}

RunLoop::~RunLoop() = default;

Checkpoint& RunLoop::checkpoint() { return state_->checkpoint; }

void RunLoop::checkpoint_with(std::function<void(Checkpoint&)> add) {
  state_->add_changing_parts = std::move(add);
}

void RunLoop::every(std::int64_t steps, LoopAction action) {
  if (steps < 1) throw std::invalid_argument(fmt::format("nothing is done every {} steps", steps));
  state_->observers.push_back({.action = std::move(action), .period = steps});
}

void RunLoop::frames(int count, LoopAction action, bool again_on_resume) {
  if (count < 1) throw std::invalid_argument(fmt::format("a run cannot have {} frames", count));
  state_->observers.push_back(
      {.action = std::move(action), .frames = count, .again_on_resume = again_on_resume});
}

void RunLoop::add_series(const std::filesystem::path& file, std::int64_t steps,
                         std::vector<detail::Column> columns) {
  const Options& job = detail::current_options();
  std::vector<std::filesystem::path> taken{job.trace, job.link_load, job.replay};
  for (const detail::TimeSeries& other : state_->series) taken.push_back(other.file());
  for (const std::filesystem::path& other : taken) {
    if (other.empty() || !io::same_file(file, other)) continue;
    throw Exit(2, file.string() + " is named twice, and would be overwritten; choose another name");
  }
  detail::TimeSeries& series = state_->series.emplace_back(file, std::move(columns));
  series.add_to(state_->checkpoint, state_->series.size());
  every(steps, [&series, &step = state_->step] { return series.add_row(step); });
}

void RunLoop::set_portion(std::int64_t steps) {
  state_->portion = std::max<std::int64_t>(steps, 1);
}

Task<bool> RunLoop::will_resume() {
  co_await state_->saver.open();
  co_return state_->saver.is_resuming();
}

Task<> RunLoop::resume(std::int64_t last_step) {
  co_await state_->resume();
  if (step() <= last_step) co_return;
  throw Exit(2, fmt::format("the checkpoint is at {}, but this run ends at {}", step(), last_step));
}

Task<> RunLoop::run(std::int64_t last_step, std::function<Task<>(std::int64_t)> advance) {
  if (last_step < 0)
    throw std::invalid_argument(fmt::format("a run cannot have {} steps", last_step));
  co_await resume(last_step);
  const auto milestone = [last_step](std::int64_t step) {
    const double share = static_cast<double>(step) / static_cast<double>(last_step);
    return Milestone{step, step == last_step ? 1 : std::min(share, std::nextafter(1.0, 0.0))};
  };
  const auto towards = [&](Milestone goal) {
    const double at_share = std::ceil(goal.share * static_cast<double>(last_step));
    const std::int64_t by_share = goal.share < 1 ? static_cast<std::int64_t>(at_share) : last_step;
    const std::int64_t target = std::max(step() + 1, std::min({goal.step, by_share, last_step}));
    return reach(advance(target - step()), milestone(target));
  };
  Task<> running = state_->run(milestone(step()), towards);
  co_await running;
}

Task<> RunLoop::run(Milestone start, std::function<Task<Milestone>(Milestone goal)> advance) {
  return state_->run(start, std::move(advance));
}

Task<> RunLoop::save_before_end() { return state_->save_before_end(); }

const RunOptions& RunLoop::options() const { return state_->saver.options(); }
std::int64_t RunLoop::step() const { return state_->step; }
std::int64_t RunLoop::first_step() const { return state_->first_step; }
Duration RunLoop::stepping() const { return state_->stepping; }

}  // namespace orrery
