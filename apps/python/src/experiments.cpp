// Models, and the two ways to run them.

#include <orrery/experiment.hpp>
#include <orrery/runtime.hpp>

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "model.hpp"
#include "runs.hpp"

namespace python {
namespace {

using orrery::Study;

constinit thread_local Model* running_model = nullptr;

/// One run, on a node of its own. So it can be used anywhere, and outlives any failure of a job.
/// It keeps Python's lock, which the processes would take again at every step.
class HeldSimulation {
 public:
  HeldSimulation(const nb::object& make, std::uint64_t seed) {
    on_node([&] { simulation_.emplace(seed, Object(make)); });
  }
  HeldSimulation(const HeldSimulation&) = delete;
  HeldSimulation& operator=(const HeldSimulation&) = delete;
  ~HeldSimulation() {
    runtime_.run([&] {
      simulation_.reset();
      return Task<>();
    });
  }

  Model& model() const { return **simulation_; }

  void run(double until) {
    on_node([&] { simulation_->run_until(until); });
  }

 private:
  void on_node(const std::function<void()>& work) {
    if (std::exchange(is_running_, true)) throw std::logic_error("the simulation is running");
    std::exception_ptr error;
    runtime_.run([&] {
      try {
        work();
      } catch (...) {
        error = std::current_exception();
      }
      return Task<>();
    });
    is_running_ = false;
    interruption::raise_if_any();
    if (error) std::rethrow_exception(error);
  }

  orrery::Runtime runtime_{
      {.transport = orrery::Transport::threads, .memory = {.ring_bytes = 1024, .pool_bytes = 0}}};
  std::optional<orrery::Simulation<Model>> simulation_;
  bool is_running_ = false;
};

nb::dict measures_of(Model& model) {
  orrery::Measures measures = model.measures();
  model.report(measures);
  nb::dict values;
  for (const auto& [name, value] : measures) values[name.c_str()] = value;
  return values;
}

nb::tuple parts_of(const orrery::Estimate& estimate) {
  return nb::make_tuple(estimate.mean, estimate.half_width, estimate.count);
}

Task<Study> replicate(std::string name, Saving saving, std::int64_t replications,
                      orrery::ExperimentOptions options, orrery::Sweep sweep) {
  Task<Study> running =
      orrery::replicate<Model>(name, saving.options, replications, options, sweep);
  co_return co_await running;
}

}  // namespace

AnyPart::AnyPart() : model_(&Model::running()) { model_->parts.push_back(*this); }

Model::Model() {
  begin([this] {
    const nb::object experiment = package_function("_experiments", "running")(job_token());
    nb::list values;
    for (const nb::handle name : nb::object(experiment.attr("names"))) {
      values.append(parameter(nb::cast<std::string>(name), 0.0));
    }
    return experiment.attr("make")(values);
  });
}

Model::Model(const Object& make) {
  begin([&] { return make.get()(); });
}

void Model::begin(const std::function<nb::object()>& make) try {
  in_python(nullptr, [&] {
    const Running running(*this);
    own_stream();
    instance_ = Object(make());
    const nb::object first = package_function("_experiments", "first_process")(instance());
    if (!first.is_none()) orrery::start(process_of(*this, first));
  });
} catch (...) {
  end_processes();
  throw;
}

Model* Model::running_if_any() { return running_model; }

Model& Model::running() {
  if (running_model != nullptr) return *running_model;
  throw std::logic_error(
      "this belongs in a model's __init__ or in its processes. Give the model's class, and not an "
      "instance, to Simulation or replicate");
}

Model::Running::Running(Model& model) : outer_(std::exchange(running_model, &model)) {}
Model::Running::~Running() { running_model = outer_; }

void Model::require_alive() const {
  if (is_ending_) throw std::logic_error("the simulation has ended");
}

// Python draws from a copy, which can outlive the model. C++ never draws from its own.
nb::object Model::stream(const std::string& name) {
  Object& own = streams_[name];
  if (!own) {
    require_alive();
    own = Object(nb::cast(orrery::Random(orrery::rng(name))));
  }
  return own.get();
}

void Model::report(orrery::Measures& measures) {
  in_python(nullptr, [&] {
    const Running running(*this);
    const nb::object more = package_function("_experiments", "own_measures")(instance());
    for (const auto& [name, value] : nb::cast<nb::dict>(more)) {
      measures.push_back({nb::cast<std::string>(name), nb::cast<double>(value)});
    }
  });
}

void Model::end_processes() noexcept {
  const Callback callback(nullptr);
  const Running running(*this);
  is_ending_ = true;
  orrery::Model::end_processes();
  instance_ = {};
  while (!parts.empty()) {
    AnyPart& last = parts.back();
    last.unlink();
    last.end();
  }
  dropped.clear();
  kept.clear();
}

void bind_experiments(nb::module_& core) {
  nb::class_<HeldSimulation>(core, "Simulation")
      .def(nb::init<const nb::object&, std::uint64_t>())
      .def("run", &HeldSimulation::run)
      .def("instance", [](const HeldSimulation& own) { return own.model().instance(); })
      .def("now", [](const HeldSimulation& own) { return own.model().now(); })
      .def("measures", [](const HeldSimulation& own) { return measures_of(own.model()); })
      .def("reset_statistics", [](const HeldSimulation& own) { own.model().reset_statistics(); })
      .def("waiting", [](const HeldSimulation& own) { return own.model().waiting(); });

  nb::class_<Study>(core, "Study")
      .def("measures", &Study::measures)
      .def("values", &Study::values)
      .def("estimate",
           [](const Study& study, std::string_view measure, std::size_t setting) {
             return parts_of(study.estimate(measure, setting));
           })
      .def("difference",
           [](const Study& study, std::string_view measure, std::size_t first, std::size_t second) {
             return parts_of(study.difference(measure, first, second));
           })
      .def("stalls", &Study::stalls)
      .def("plot", &Study::plot);

  core.def(
      "replicate",
      [](const std::string& name, std::int64_t replications, double warm_up, double until,
         std::uint64_t seed, bool common_random_numbers, double confidence,
         const std::vector<std::pair<std::string, std::vector<double>>>& varied,
         nb::handle saving) {
        orrery::Sweep sweep;
        for (const auto& [parameter, values] : varied) sweep.vary(parameter, values);
        const orrery::ExperimentOptions options{warm_up, until, seed, common_random_numbers,
                                                confidence};
        return launch(
            [&] { return replicate(name, Saving(saving), replications, options, sweep); });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg().none());
}

}  // namespace python
