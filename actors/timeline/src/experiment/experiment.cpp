#include <orrery/experiment.hpp>

#include <orrery/detail/array/streams.hpp>
#include <orrery/run_loop.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <map>
#include <set>

#include "journal.hpp"

namespace orrery::detail {

namespace {

/// About a quarter of a millisecond's worth.
constexpr std::uint64_t steps_between_pauses = 8192;
constexpr std::int64_t most_trials = 100'000'000;
/// So often the progress is shown, and a signal noticed.
constexpr Duration heartbeat{0.1};

struct RunTrial {
  CodePointer<TrialFunction> function;
  Trial trial;
};

/// One on each node.
struct TrialRunner {
  Task<TrialResult> on(RunTrial order) {
    Trial& trial = order.trial;
    TrialResult result{.replication = trial.replication};
    result.measures = co_await order.function.get()(trial);
    result.stall = std::move(trial.stall);
    for (const Trial::Parameter& parameter : trial.parameters) {
      result.setting.push_back(parameter.value);
      if (parameter.has_been_read) continue;
      throw std::invalid_argument(
          fmt::format("the sweep varies {0}, but the model has not read it. Check the spelling, "
                      "or initialise a member with parameter(\"{0}\", default)",
                      parameter.name));
    }
    std::set<std::string_view> names;
    for (const Measure& measure : result.measures) {
      if (names.insert(measure.name).second) continue;
      throw std::invalid_argument(fmt::format(
          "two measures are named {}. Give each resource and statistic its own name, or none",
          measure.name));
    }
    co_return result;
  }
};

void check(std::int64_t replications, const ExperimentOptions& options, const Sweep& sweep) {
  if (replications < 1 || replications > most_trials / static_cast<std::int64_t>(sweep.size())) {
    throw std::invalid_argument(
        fmt::format("an experiment has from 1 to {} trials, not {} replications of {} settings",
                    most_trials, replications, sweep.size()));
  }
  if (!(options.warm_up >= 0) || !(options.until > options.warm_up)) {
    throw std::invalid_argument(
        fmt::format("an experiment cannot have a warm-up of {} and end at {}: the warm-up is the "
                    "first part of that time",
                    options.warm_up, options.until));
  }
}

/// Results may differ by this share on another kind of processor.
constexpr double rounding_elsewhere = 1e-9;

/// How a trial's result differs from an earlier one. Empty if no measure does by more than `share`.
std::string change_between(const TrialResult& earlier, const TrialResult& later, double share) {
  for (const Measure& now : later.measures) {
    const auto then = std::ranges::find(earlier.measures, now.name, &Measure::name);
    if (then == earlier.measures.end()) return fmt::format("it had no {} when saved", now.name);
    const bool is_close = std::abs((now.value / then->value) - 1) <= share;
    if (is_close || now.value == then->value || (std::isnan(now.value) && std::isnan(then->value)))
      continue;
    return fmt::format("its {} was {} when saved, and is {} now", now.name, then->value, now.value);
  }
  return earlier.measures.size() == later.measures.size() ? "" : "it had more measures when saved";
}

/// Hands out the trials, and collects their results.
class Experiment {
 public:
  Experiment(TrialFunction function, std::int64_t replications, const ExperimentOptions& options,
             const Sweep& sweep)
      : function_(function),
        replications_(replications),
        options_(options),
        study_(sweep, replications, options.confidence),
        is_done_(replications * sweep.size()) {}

  Task<Study> run(std::string name, const RunOptions* saving) {
    RunLoop loop = saving != nullptr ? RunLoop(name, *saving) : RunLoop(name);
    co_await take_up(loop);
    const Array<TrialRunner> runners = co_await spawn_array<TrialRunner>(node_count());
    std::exception_ptr error;
    try {
      co_await run_trials(loop, runners);
    } catch (...) {
      error = std::current_exception();
    }
    co_await runners.destroy();
    if (error) std::rethrow_exception(error);
    co_return std::move(study_);
  }

 private:
  /// A saved result, which is made again to tell whether the model is still the same.
  struct Sample {
    std::size_t trial = 0;
    TrialResult result;
  };

  const Sweep& sweep() const { return study_.sweep(); }
  std::size_t left() const { return is_done_.size() - done_ + unchecked_; }
  double share_done() const {
    return 1 -
           (static_cast<double>(left()) / static_cast<double>(is_done_.size() + samples_.size()));
  }

  /// The checkpoint holds what the results depend on, and is saved once. They go in the journal.
  Task<> take_up(RunLoop& loop) {
    const RunOptions& flags = loop.options();
    if (flags.every)
      throw Exit(2, "--every is not for an experiment, which saves each replication");
    Checkpoint& checkpoint = loop.checkpoint();
    checkpoint.require("warm-up", fmt::to_string(options_.warm_up));
    checkpoint.require("end", fmt::to_string(options_.until));
    checkpoint.require("seed", fmt::to_string(options_.seed));
    checkpoint.require("common random numbers", fmt::to_string(options_.common_random_numbers));
    checkpoint.require("parameters", fmt::format("[{}]", fmt::join(sweep().names(), ", ")));
    co_await loop.resume();
    const bool resumes = co_await loop.will_resume();
    const std::string earlier = resumes ? restore(*flags.resume) : std::string();
    if (flags.checkpoint) journal_.emplace(*flags.checkpoint, earlier);
    co_await loop.save_before_end();
  }

  /// Results are known by their parameters' values, so a sweep may have grown since.
  std::string restore(const std::filesystem::path& directory) {
    std::map<std::vector<double>, std::size_t> settings;
    for (std::size_t i = 0; i < sweep().size(); ++i) settings[sweep().setting(i)] = i;
    std::map<std::size_t, Sample> oldest;  // Of each setting.
    std::string bytes = Journal::read(directory, [&](TrialResult result) {
      const auto setting = settings.find(result.setting);
      // A map takes a NaN for whichever key it meets first.
      if (setting == settings.end() || setting->first != result.setting) return;
      if (result.replication < 0 || result.replication >= replications_) return;
      const std::size_t trial = (result.replication * sweep().size()) + setting->second;
      if (!oldest.contains(setting->second)) oldest[setting->second] = {trial, result};
      record(trial, std::move(result));
    });
    // They add a tenth to the experiment at most, and are spread evenly over the settings.
    const std::size_t wanted = std::clamp<std::size_t>(is_done_.size() / 10, 1, sweep().size());
    const std::size_t stride = (oldest.size() + wanted - 1) / wanted;
    for (std::size_t number = 0; auto& [setting, sample] : oldest) {
      if (number++ % stride == 0) samples_.push_back(std::move(sample));
    }
    unchecked_ = samples_.size();
    return bytes;
  }

  void record(std::size_t trial, TrialResult result) {
    if (is_done_.at(trial)) return;
    is_done_[trial] = true;
    ++done_;
    study_.record(trial % sweep().size(), result.replication, result.measures,
                  std::move(result.stall));
  }

  Task<> run_trials(RunLoop& loop, Array<TrialRunner> runners) {
    const Task<> feeding = feed_all(runners);
    Task<> running = loop.run(Milestone{0, share_done()},
                              [&](Milestone /*goal*/) { return wait_a_while(loop.step() + 1); });
    co_await running;
  }

  Task<Milestone> wait_a_while(std::int64_t step) {
    if (left() > 0 && !error_) {
      Waiter& news = news_.emplace();
      const Task<> timer = wake_later(news);
      co_await news;
    }
    if (error_) std::rethrow_exception(error_);
    co_return Milestone{step, share_done()};
  }

  static Task<> wake_later(Waiter& waiter) {
    co_await sleep_for(heartbeat);
    waiter.wake();
  }

  /// No result joins the saved ones until those have been checked.
  Task<> feed_all(Array<TrialRunner> runners) {
    const int nodes = node_count();
    std::vector<Task<>> lanes(nodes);
    for (int lane = 0; lane < nodes; ++lane) lanes[lane] = check_samples(runners[lane], lane);
    for (Task<>& lane : lanes) co_await lane;

    unassigned_ = left();
    // A second trial waits on each node, which then need not wait for this one between two.
    lanes.resize(2 * static_cast<std::size_t>(nodes));
    for (int lane = 0; lane < 2 * nodes; ++lane) {
      lanes[lane] = feed(runners[(lane + 1) % nodes], lane < nodes ? 0 : nodes);
    }
    for (Task<>& lane : lanes) co_await lane;
  }

  Task<> check_samples(Ref<TrialRunner> runner, std::size_t first) {
    for (std::size_t i = first; i < samples_.size() && !error_; i += node_count()) {
      try {
        if (is_repeatable_) co_await check_sample(runner, samples_[i]);
        --unchecked_;
      } catch (...) {
        fail(std::current_exception());
      }
    }
  }

  Task<> check_sample(Ref<TrialRunner> runner, const Sample& saved) {
    const TrialResult fresh = co_await result_of(saved.trial, runner);
    const std::string change = change_between(saved.result, fresh, rounding_elsewhere);
    if (change.empty()) co_return;
    const TrialResult again = co_await result_of(saved.trial, runner);
    if (change_between(fresh, again, 0).empty()) {
      throw Exit(2,
                 fmt::format("the model has changed since its checkpoint, and old results would "
                             "be mixed with new. Of {}, {}; remove the directory, or name another",
                             describe(saved.trial), change));
    }
    if (!std::exchange(is_repeatable_, false)) co_return;
    std::fputs(
        "orrery: warning: the model gives other results each time, from one seed, so the saved "
        "ones are taken unchecked\n",
        stderr);
  }

  /// Gives a runner one trial after another, while more than `spared` are left for other lanes.
  Task<> feed(Ref<TrialRunner> runner, std::size_t spared) {
    while (unassigned_ > spared && !error_) {
      while (is_done_[next_]) ++next_;
      const std::size_t trial = next_++;
      --unassigned_;
      try {
        TrialResult result = co_await result_of(trial, runner);
        if (journal_) journal_->add(result);
        record(trial, std::move(result));
      } catch (...) {
        fail(std::current_exception());
      }
    }
    if (news_ && (left() == 0 || error_)) news_->wake();
  }

  Task<TrialResult> result_of(std::size_t trial, Ref<TrialRunner> runner) const {
    const RunTrial order{CodePointer(function_), trial_of(trial)};
    try {
      co_return co_await runner.ask(order);
    } catch (const ActorError& error) {
      throw std::runtime_error(
          fmt::format("{}, whose seed is {}: {}", describe(trial), order.trial.seed, error.text()));
    }
  }

  std::string describe(std::size_t trial) const {
    const std::string setting = sweep().describe(trial % sweep().size());
    return fmt::format("replication {}{}{}", trial / sweep().size(), setting.empty() ? "" : " of ",
                       setting);
  }

  void fail(const std::exception_ptr& error) {
    if (!error_) error_ = error;
  }

  Trial trial_of(std::size_t number) const {
    const std::uint64_t replication = number / sweep().size();
    const std::uint64_t base = options_.seed + static_cast<std::uint64_t>(StreamTag::replications);
    Trial trial{.seed = scrambled(scrambled(base) + replication),
                .replication = static_cast<std::int64_t>(replication),
                .warm_up = options_.warm_up,
                .until = options_.until};
    for (const double value : sweep().setting(number % sweep().size())) {
      trial.parameters.push_back({sweep().names()[trial.parameters.size()], value});
      if (options_.common_random_numbers) continue;
      trial.seed = scrambled(trial.seed + std::bit_cast<std::uint64_t>(value));
    }
    return trial;
  }

  TrialFunction function_;
  std::int64_t replications_;
  ExperimentOptions options_;
  Study study_;
  std::optional<Journal> journal_;

  std::vector<bool> is_done_;  ///< By replication, and then by setting.
  std::size_t done_ = 0;
  std::size_t unassigned_ = 0;
  std::size_t next_ = 0;
  std::vector<Sample> samples_;
  std::size_t unchecked_ = 0;
  bool is_repeatable_ = true;
  std::exception_ptr error_;
  std::optional<Waiter> news_;
};

Task<> run_in_portions(const Model& model, double time) {
  while (!advance(model, time, steps_between_pauses)) co_await sleep_for({});
}

}  // namespace

Task<> run_trial(Model& model, Trial& trial) {
  if (trial.warm_up > 0) {
    co_await run_in_portions(model, trial.warm_up);
    model.reset_statistics();
  }
  co_await run_in_portions(model, trial.until);
  if (has_run_dry(model)) trial.stall = model.waiting();
}

Task<Study> run_experiment(std::string name, TrialFunction function, std::int64_t replications,
                           ExperimentOptions options, Sweep sweep, const RunOptions* saving) {
  check(replications, options, sweep);
  Experiment experiment(function, replications, options, sweep);
  Task<Study> running = experiment.run(name, saving);
  co_return co_await running;
}

}  // namespace orrery::detail
