#pragma once

#include <orrery/event.hpp>
#include <orrery/process/coroutine.hpp>
#include <orrery/process/statistics.hpp>
#include <orrery/process/trial.hpp>

namespace orrery {

/// The running model's random numbers.
Random& rng();
/// A stream of the model's that is independent of its others, and lives as long as it does. With
/// one for each source of chance, two settings of an experiment meet the same arrivals.
Random& rng(std::string_view name);

/// Base of a class whose members are processes, and what they share.
///
/// Its member `Process run()`, if it has one, is started at time 0. It runs by itself in a
/// `Simulation` or by `replicate`, or as an element of an array that a `Timeline` drives. It cannot
/// be copied, moved to another node, or saved.
class Model {
 public:
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  /// The simulated time.
  double now() const;

  /// As `Trial::parameter`. Outside `replicate` it gives `otherwise`.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Number parameter(std::string_view name, Number otherwise) const {
    Trial* const own = trial();
    return own != nullptr ? own->parameter(name, otherwise) : otherwise;
  }

  /// What its statistics report now, in the order of their declaration.
  Measures measures() const;
  /// Has its statistics forget what has happened so far, as at the end of a warm-up.
  void reset_statistics();
  /// Who waits for what, and where: a line for each group of processes that wait alike.
  std::string waiting() const;

  // In an element of a timeline, these are `Event`'s.

  Index index() const { return this_index(); }

  template <class U>
  Array<U> array() const {
    return AnyEvent(event_context()).array<U>();
  }

  template <class U, class M>
  void after(double delay, Ref<U> element, const M& message,
             const EventOptions& options = {}) const {
    AnyEvent(event_context()).after(delay, element, message, options);
  }

  template <class U, class M>
  void spawn(double delay, const M& message, Priority priority = {}) const {
    AnyEvent(event_context()).spawn<U>(delay, message, priority);
  }

  void cancel(const EventId& event) const { event_context().cancel(event); }

  /// What owns a model calls this before its members are destroyed.
  void end_processes() noexcept;
  detail::Environment& environment() const { return *environment_; }

 private:
  Trial* trial() const;
  detail::EventContext& event_context() const;

  std::unique_ptr<detail::Environment> environment_;
};

namespace detail {

/// Makes a model the running one until the end of the scope.
class Running {
 public:
  explicit Running(Environment& environment);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

 private:
  Environment& environment_;
  Environment* outer_;
};

/// The same for an element, while it handles an event.
class Turn {
 public:
  Turn(const Model& element, EventContext& context);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  bool is_first() const { return is_first_; }
  /// For as long as no other event can come between.
  void run_processes();
  /// Sees to it that one event with this handler is pending, for the processes' next step.
  void end(HandlerId handler);

 private:
  Environment& environment_;
  Running running_;
  bool is_first_;
};

struct RunProcesses {};

// These two are not inlined, so that the locals of the model's code lie below `Running`'s mark on
// the stack, by which a process is found to refer to one.

template <std::derived_from<Model> M>
[[gnu::noinline]] void begin_processes(M& model) {
  if constexpr (requires { start(model.run()); }) {
    start(model.run());
  } else if constexpr (requires { model.run(); }) {
    static_assert(std::is_void_v<decltype(model.run())>,
                  "orrery: a model's run() has to return orrery::Process, or nothing.");
    static_cast<void>(model.run());
  }
}

template <class T, class M>
[[gnu::noinline]] void call_handler(T& element, M& message, EventContext& context) {
  Event<T> event(context);
  M own = std::move(message);
  element.on(std::move(own), event);
}

template <class T, class M>
void run_event_among_processes(T& element, [[maybe_unused]] M message, EventContext& context) {
  Turn turn(element, context);
  if (turn.is_first()) begin_processes(element);
  if constexpr (std::same_as<M, RunProcesses>) {
    turn.run_processes();
  } else if constexpr (std::same_as<M, BeginProcesses>) {
    context.leave_uncounted();
  } else if constexpr (HandlesEvent<T, M>) {
    call_handler(element, message, context);
  } else {
    start(element.on(std::move(message)));
  }
  turn.end(event_handler<T, RunProcesses>);
}

}  // namespace detail
}  // namespace orrery
