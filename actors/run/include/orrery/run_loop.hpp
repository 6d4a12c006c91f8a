#pragma once

#include <orrery/checkpoint.hpp>
#include <orrery/error.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace orrery {

/// Where a `RunLoop` saves and resumes.
struct RunOptions {
  /// `--checkpoint`: the run is saved here when a signal stops it, and at its end.
  std::optional<std::filesystem::path> checkpoint;
  /// `--every`: it is saved at each multiple of this many steps, in place of the end.
  std::optional<std::int64_t> every;
  /// `--resume`. If it is the `checkpoint` too, and holds none yet, the run starts from step 0.
  std::optional<std::filesystem::path> resume;

  /// From those three flags among `words`. Throws `Exit` with status 2 for a bad value.
  static RunOptions parse(std::span<const std::string> words);
};

/// A signal has stopped a run, and its checkpoint is on disk. The status is 128 plus the signal.
class RunStopped : public Exit {
 public:
  RunStopped(int signal, std::int64_t step, const std::filesystem::path& directory);

  std::int64_t step() const { return step_; }

 private:
  std::int64_t step_;
};

/// How far a run has come, or is to go.
struct Milestone {
  std::int64_t step = 0;
  double share = 0;  ///< Of the whole run, from 0 to 1.
};

namespace detail {

/// One column of a time series.
struct Column {
  template <std::invocable Measure>
  Column(std::string heading, Measure measure)
      : name(std::move(heading)), text([measure] { return text_of(measure()); }) {}

  std::string name;
  std::function<Task<std::string>()> text;

 private:
  static std::string digits_of(double number);

  template <class Number>
  static Task<std::string> text_of(Number number) {
    if constexpr (detail::IsTask<Number>) {
      const auto value = co_await number;
      co_return co_await text_of(value);
    } else if constexpr (std::integral<Number>) {
      co_return std::to_string(number);
    } else {
      co_return digits_of(number);
    }
  }
};

inline void add_columns(std::vector<Column>& /*columns*/) {}

template <std::invocable Measure, class... More>
void add_columns(std::vector<Column>& columns, std::string heading, Measure measure, More... more) {
  columns.emplace_back(std::move(heading), std::move(measure));
  add_columns(columns, std::move(more)...);
}

}  // namespace detail

/// Something for a loop to do: a function, or a coroutine, whose result is of no interest.
class LoopAction {
 public:
  template <std::invocable Function>
    requires(!std::same_as<Function, LoopAction>)
  LoopAction(Function function)
      : start_([function = std::move(function)]() mutable { return finish(function); }) {}

  Task<> operator()() const { return start_(); }

 private:
  template <class Function>
  static Task<> finish(Function& function) {
    if constexpr (detail::IsTask<std::invoke_result_t<Function&>>) {
      co_await function();
    } else {
      function();
    }
    co_return;
  }

  std::function<Task<>()> start_;
};

/// The loop around a model's steps. It records, shows progress, saves on a schedule and on a
/// signal, and resumes.
///
///     orrery::RunLoop loop("ants");
///     loop.checkpoint().add("nest", nest);
///     loop.record("ants.csv", 10, "food", [&] { return nest.reduce(&Ant::food, sum); });
///     co_await loop.run(1000, [&](std::int64_t n) { return nest.for_each(&Ant::walk, n); });
///
/// Options or a checkpoint that cannot be used throw `Exit` with status 2, and a signal throws
/// `RunStopped`. Left to themselves, both end the program in good order.
class RunLoop {
 public:
  /// `name` labels the progress, and is the checkpoint's program. The options are the command
  /// line's, unless given.
  explicit RunLoop(const std::string& name);
  RunLoop(const std::string& name, RunOptions options);
  RunLoop(const RunLoop&) = delete;
  RunLoop& operator=(const RunLoop&) = delete;
  ~RunLoop();

  /// What is saved and restored. The loop adds its own step and time series.
  Checkpoint& checkpoint();
  /// For parts that the model replaces as it runs: `add` is called for each save and restore.
  void checkpoint_with(std::function<void(Checkpoint&)> add);

  /// Calls `action` at step 0 and at each multiple of `steps`. A resumed run repeats none.
  void every(std::int64_t steps, LoopAction action);
  /// Calls `action` at the start, and at the first step that reaches each of `count` equal shares
  /// of the run. With `again_on_resume`, a resumed run starts with one too, as a film has to.
  void frames(int count, LoopAction action, bool again_on_resume = false);
  /// Keeps a CSV file with a row for each multiple of `steps`: the step, and then a column for each
  /// heading and the function that follows it, which gives a number or a task that does. The file
  /// is written with each checkpoint and at the end, and is whole in a resumed run.
  template <std::invocable Measure, class... More>
  void record(const std::filesystem::path& file, std::int64_t steps, std::string heading,
              Measure measure, More... more) {
    std::vector<detail::Column> columns;
    detail::add_columns(columns, std::move(heading), std::move(measure), std::move(more)...);
    add_series(file, steps, std::move(columns));
  }

  /// Has `run` take at most so many steps between two looks at the progress. By default the clock
  /// chooses the number.
  void set_portion(std::int64_t steps);

  /// Checks the options, locks the directory, and says whether there is a checkpoint to resume.
  /// Only for a model that is made in another way then.
  Task<bool> will_resume();
  /// Restores what has been added so far, and refuses a checkpoint that is past `last_step`. Only
  /// for a model that needs that before it runs.
  Task<> resume(std::int64_t last_step = INT64_MAX);

  /// Runs until step `last_step`. `advance(n)` takes the next n steps.
  Task<> run(std::int64_t last_step, std::function<Task<>(std::int64_t)> advance);
  /// For a model that finds its own end. `advance(goal)` gives the milestone that it has reached:
  /// at the goal's step, at the first step that reaches its share, or sooner. `start` is where it
  /// stands, after `resume`.
  Task<> run(Milestone start, std::function<Task<Milestone>(Milestone goal)> advance);
  /// For `advance`, before a last step that is cut short: a longer run would not take that one, so
  /// the run is saved here in place of its end.
  Task<> save_before_end();

  const RunOptions& options() const;
  std::int64_t step() const;
  /// The step at which this run has taken up.
  std::int64_t first_step() const;
  /// The real time that `advance` has taken.
  Duration stepping() const;

 private:
  void add_series(const std::filesystem::path& file, std::int64_t steps,
                  std::vector<detail::Column> columns);

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace orrery
