// The module, and the runtimes that Python makes.

#include <orrery/embedding.hpp>
#include <orrery/runtime.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "tasks.hpp"

namespace python {
namespace {

using Clock = std::chrono::steady_clock;

/// So long a library's loop has after Ctrl-C to come to the end of a step, and keep its state.
constexpr std::chrono::seconds time_to_pause(3);

/// Of the run that this thread leads.
struct Patience {
  Clock::duration length{};
  std::optional<Clock::time_point> since;
};
constinit thread_local Patience patience;

void end_if_interrupted() {
  // Only a `Simulation` waits with Python's lock: for a moment, and on a node that has to last.
  if (PyGILState_Check() != 0) return;
  if (!interruption::look()) return;
  if (!patience.since) patience.since = Clock::now();
  if (Clock::now() - *patience.since >= patience.length) throw std::runtime_error("interrupted");
}

bool show_progress(const std::string& bar) try {
  return in_python(
      nullptr, [&] { return nb::cast<bool>(package_function("_runtime", "show_progress")(bar)); });
} catch (const std::exception&) {
  return true;  // A broken stream is no reason to lose a run. Ctrl-C has been noted.
}

/// The root task's exception is kept from the runtime, which would not outlive it.
Task<> lead(Object coroutine, bool is_library, Object& result, std::exception_ptr& error) {
  try {
    Scope scope;
    scope.survives_interruption = is_library;
    Task<Object> driving = drive(std::move(coroutine), scope);
    result = co_await driving;
  } catch (...) {
    error = std::current_exception();
  }
  if (error) throw orrery::Exit(1, "the root task has raised an exception");
}

class Job {
 public:
  /// The last word is the job's token. One that is alone heeds neither flags nor the environment.
  Job(const std::vector<std::string>& words, bool is_alone) {
    std::vector<const char*> arguments{"python"};
    for (const std::string& word : words) arguments.push_back(word.c_str());
    orrery::Options options =
        is_alone ? orrery::Options{.transport = orrery::Transport::threads, .arguments = words}
                 : orrery::parse_options(static_cast<int>(arguments.size()), arguments.data());
    options.exit_when_stuck = options.transport == orrery::Transport::mpi;
    const nb::gil_scoped_release unlocked;
    runtime_ = std::make_unique<orrery::Runtime>(std::move(options));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { close(); }

  orrery::Runtime& runtime() {
    if (!runtime_) throw std::logic_error("the runtime has ended");
    return *runtime_;
  }
  bool is_open() const { return runtime_ != nullptr; }
  /// For a forked child, which must not end its parent's nodes.
  void disown() { [[maybe_unused]] const auto* const left_alone = runtime_.release(); }

  void close() {
    if (!runtime_) return;
    const nb::gil_scoped_release unlocked;
    runtime_.reset();
  }

  nb::object run(const nb::object& coroutine, bool is_library) {
    orrery::Runtime& nodes = runtime();
    Object root(coroutine);
    Object result;
    std::exception_ptr error;
    const Patience outer =
        std::exchange(patience, {is_library ? time_to_pause : std::chrono::seconds(0)});
    {
      const nb::gil_scoped_release unlocked;
      try {
        nodes.run([&] { return lead(std::move(root), is_library, result, error); });
      } catch (...) {
        if (!error) error = std::current_exception();
        if (!can_go_on()) runtime_.reset();
      }
    }
    patience = outer;
    interruption::raise_if_any();
    if (error) std::rethrow_exception(error);
    return result.get();
  }

 private:
  bool can_go_on() try {
    runtime_->run([] { return Task<>(); });
    return true;
  } catch (const std::exception&) {
    return false;
  }

  std::unique_ptr<orrery::Runtime> runtime_;
};

void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    raise(exception_of(error));
  } catch (nb::python_error& raised) {
    raised.restore();
  }
}

}  // namespace

void bind_runtime(nb::module_& core) {
  nb::register_exception_translator(translate);
  orrery::embedding() = {.while_waiting = end_if_interrupted, .show_progress = show_progress};

  nb::class_<Job>(core, "Job")
      .def(nb::init<const std::vector<std::string>&, bool>())
      .def("run", &Job::run)
      .def("close", &Job::close)
      .def("disown", &Job::disown)
      .def("is_open", &Job::is_open)
      .def("node_count", [](Job& job) { return job.runtime().node_count(); })
      .def("dead_letters", [](Job& job) { return job.runtime().dead_letters(); })
      .def("switch_report", [](Job& job) -> std::optional<std::string> {
        const auto report = job.runtime().switch_report();
        return report ? std::optional(to_string(*report)) : std::nullopt;
      });

  core.def("set_node_command", [](std::vector<std::string> command) {
    orrery::embedding().node_command = std::move(command);
  });
  core.def("serve", [](const std::vector<std::string>& words) {
    const nb::gil_scoped_release unlocked;
    orrery::serve_as_node(words);
  });
  core.def("is_under_launcher",
           [] { return orrery::net::default_transport() == orrery::Transport::mpi; });
  core.def("is_called_by_node", Callback::is_under_way);
}

}  // namespace python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's.
NB_MODULE(_core, core) {
  using namespace python;
  // What a script still holds at its end is no leak.
  nb::set_leak_warnings(false);
  core.attr("__version__") = ORRERY_VERSION;
  for (const auto bind : {bind_runtime, bind_payloads, bind_tasks, bind_actors, bind_groups,
                          bind_gravity, bind_lattices, bind_particles, bind_pictures, bind_random,
                          bind_processes, bind_experiments}) {
    bind(core);
  }
}
