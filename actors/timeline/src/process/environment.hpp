#pragma once

#include <orrery/detail/address.hpp>
#include <orrery/process/coroutine.hpp>
#include <orrery/process/statistics.hpp>
#include <orrery/random.hpp>

#include <exception>
#include <list>
#include <map>

#include "block_pool.hpp"
#include "step_queue.hpp"

namespace orrery {

struct Trial;

namespace detail {

struct EventContext;

/// What the models of one node share. It lives as long as any of them.
struct NodeProcesses {
  static std::shared_ptr<NodeProcesses> of_this_node();

  void make_current(Environment* model);

  /// Emulated nodes take turns on one thread, even in the middle of a process.
  bool has_own_thread = false;
  Environment* current = nullptr;  ///< The model that runs, or the last to be made.
  Trial* trial = nullptr;          ///< For the next model to be made.
  BlockPool pool;
};

/// A short cut to the model that runs on a node that has this thread to itself.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Environment* running_model =
    nullptr;

/// A wait for a process's end.
class Joiner : public Wait, public ListHook {
 public:
  using Wait::finish;
};

/// A process that has been started. As a step it resumes, or makes its end known.
class ProcessState final : public Step, public Pooled {
 public:
  /// What only a process needs that is awaited, or has thrown.
  struct Ending {
    List<Joiner> joiners;
    std::exception_ptr error;
    bool error_is_known = false;
    std::string error_text;
  };

  ProcessState(Environment& model, ProcessFrame& first, std::uint32_t ordinal)
      : Step(Kind::process), number(ordinal), environment(model), frame(&first) {}

  void take() override;
  /// Destroys its coroutines. Those who wait for it are told at a step of its own.
  void end();
  /// Takes one that has ended out of its model.
  void leave();
  bool is_known_to_have_ended() const { return frame == nullptr && lane == Lane::none; }
  void release() {
    if (--references == 0) delete this;
  }
  Ending& ending() { return ending_ ? *ending_ : *(ending_ = std::make_unique<Ending>()); }

  /// Such as "patient #12", while it lives.
  std::string title() const;

  std::uint32_t references = 1;  ///< Its handles, and its model until it leaves.
  std::uint32_t number;
  Environment& environment;
  ProcessFrame* frame;   ///< The innermost. Null once it has ended.
  Wait* wait = nullptr;  ///< Null while it runs or holds.
  boost::intrusive::list_member_hook<> hook;

 private:
  void resume();
  void note_failure(std::exception_ptr error);
  void make_end_known();

  std::unique_ptr<Ending> ending_;
};

/// A model's clock, steps, processes, statistics and random streams.
class Environment final : private Step {
 public:
  Environment();
  ~Environment();

  /// The model that runs, or is being made. Throws if there is none.
  static Environment& current() {
    return running_model != nullptr ? *running_model : look_for_current();
  }
  static Environment* current_if_any();

  /// Between the runs of a timeline, that is later than the last step.
  double time() const { return is_running || !clock ? now : std::max(now, *clock); }
  /// Throws if this is an element that is not handling an event, which would miss the change.
  void check_access() const;

  /// Takes the steps before `time`, or about `most` of them, and gives their number. It stops only
  /// between two times. Throws if the run has failed.
  std::uint64_t run_before(double time, std::uint64_t most);
  /// Only the first cause counts. The run stops after the present step.
  void fail(std::string cause);
  void throw_if_failed() const;

  /// With no `cause`, the process is cancelled.
  void disturb(ProcessState& process, std::optional<Interrupted> cause);
  void end_processes();

  Random& stream(std::string_view name);
  /// Names the streams. Throws if one has been drawn from.
  void seed_streams(std::uint64_t seed, std::uint64_t owner);

  const std::shared_ptr<NodeProcesses> node;
  Trial* const trial;
  double now = 0;
  StepQueue steps;
  bool is_running = false;
  /// While it runs: what is called from here on has its stack below this address.
  std::uintptr_t stack_top = 0;
  bool is_discarding = false;  ///< Coroutines are being destroyed where they wait.

  boost::intrusive::list<ProcessState,
                         boost::intrusive::member_hook<ProcessState, decltype(ProcessState::hook),
                                                       &ProcessState::hook>>
      processes;
  std::uint32_t started = 0;
  ProcessState* active = nullptr;
  // Each of these is taken by the very next `await_resume`.
  std::optional<Interrupted> interrupt;
  std::exception_ptr thrown;

  List<Statistic> statistics;
  Random* own_stream = nullptr;  ///< The one that has no name, once it has been asked for.

  // For an element of a timeline.
  EventContext* event = nullptr;
  std::shared_ptr<const double> clock;  ///< Null before its first event.
  EventId turn;                         ///< The pending event in which the next step is taken.
  std::uint64_t turns = 0;

 private:
  struct Disturbance {
    ProcessHandle process;
    std::optional<Interrupted> interrupt;
  };

  /// Delivers the first disturbance.
  void take() override;
  [[gnu::cold]] static Environment& look_for_current();
  bool is_being_made() const;
  Random fresh_stream(std::string_view name) const;

  Context made_in_;
  std::list<Disturbance> disturbances_;
  std::optional<std::string> failure_;
  std::uint64_t seed_ = 0;
  std::uint64_t owner_ = 0;
  std::map<std::string, Random, std::less<>> streams_;
};

/// Such as "patient", from what a compiler says of its function.
std::string function_at(const std::source_location& where);
/// Such as "ward.cpp:17".
std::string line_at(const std::source_location& where);

}  // namespace detail
}  // namespace orrery
