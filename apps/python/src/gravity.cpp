#include <orrery/gravity.hpp>

#include "runs.hpp"

namespace python {
namespace {

using orrery::Milestone;
using orrery::gravity::Body;
using orrery::gravity::Integrator;
using orrery::gravity::Model;
using orrery::gravity::Simulation;

/// From a `gravity._Model`.
Model model_of(nb::handle given) {
  const auto real = [&](const char* name) { return nb::cast<double>(given.attr(name)); };
  const auto is = [&](const char* name, const char* word) {
    return nb::cast<std::string>(given.attr(name)) == word;
  };
  Model model{.gravity = real("G"),
              .softening = real("softening"),
              .dt = real("dt"),
              .accuracy = real("accuracy"),
              .max_energy_error = real("max_energy_error"),
              .force_error = real("force_error")};
  if (is("method", "tree")) model.method = orrery::gravity::Method::tree;
  if (is("precision", "f32")) model.precision = orrery::gravity::Precision::f32;
  for (int number = 0; number <= static_cast<int>(Integrator::gauss_legendre); ++number) {
    const auto integrator = static_cast<Integrator>(number);
    if (is("integrator", std::string(name_of(integrator)).c_str())) model.integrator = integrator;
  }
  return model;
}

/// The blocks are freed whatever `work` does.
Task<> then_destroy(Simulation simulation, Task<> work) {
  std::exception_ptr error;
  try {
    co_await work;
  } catch (...) {
    error = std::current_exception();
  }
  co_await simulation.destroy();
  if (error) std::rethrow_exception(error);
}

Task<> copy_field(Simulation simulation, std::span<orrery::gravity::Field> result) {
  const std::vector<orrery::gravity::Field> fields = co_await simulation.field();
  if (fields.size() != result.size()) throw std::invalid_argument("an array has the wrong size");
  std::ranges::copy(fields, result.begin());
}

Task<> find_field(Numbers<const double> bodies, Model model, Numbers<double> result) {
  // Only a start checks the tree's error.
  const auto make = model.uses_tree() ? Simulation::start : Simulation::blank;
  Task<Simulation> making = make(span_of<const Body>(bodies), model);
  const Simulation simulation = co_await making;
  Task<> work =
      then_destroy(simulation, copy_field(simulation, span_of<orrery::gravity::Field>(result)));
  co_await work;
}

/// One call of `run`. The bodies and the clock are left as they were if it fails.
class Integration {
 public:
  Integration(orrery::RunLoop& loop, Simulation simulation)
      : loop_(loop), simulation_(std::move(simulation)) {}

  Task<> run(std::int64_t last_step, std::span<Body> bodies, std::span<double> clock) {
    simulation_.add_to(loop_.checkpoint(), "");
    co_await loop_.resume(last_step);
    if (loop_.options().resume) simulation_.check_restored();
    std::exception_ptr stop;
    try {
      Task<> running = loop_.run(milestone(0), [this](Milestone goal) { return towards(goal); });
      co_await running;
      co_await simulation_.finish();  // A run that resumes at its end is judged too.
    } catch (const orrery::RunStopped&) {
      stop = std::current_exception();
    } catch (const std::runtime_error&) {
      if (!interruption::look()) throw;
    }
    const std::vector<Body> moved = co_await simulation_.bodies();
    std::ranges::copy(moved, bodies.begin());
    clock[0] = simulation_.clock().time;
    clock[1] = static_cast<double>(simulation_.clock().step);
    if (stop) std::rethrow_exception(stop);
  }

 private:
  Milestone milestone(double asked) const {
    const double share =
        std::max(simulation_.progress(), simulation_.has_reached(asked) ? asked : 0);
    return {simulation_.clock().step,
            simulation_.has_reached(1) ? 1 : std::min(share, std::nextafter(1.0, 0.0))};
  }

  Task<Milestone> towards(Milestone goal) {
    pause_if_interrupted();
    if (simulation_.is_about_to_land()) co_await loop_.save_before_end();
    co_await simulation_.advance_towards(goal.share, goal.step);
    co_return milestone(goal.share);
  }

  orrery::RunLoop& loop_;
  Simulation simulation_;
};

Task<> integrate(Numbers<double> bodies, Numbers<double> clock, Model model, Saving saving) {
  if (clock.size() != 2) throw std::invalid_argument("an array has the wrong size");
  orrery::RunLoop loop("gravity", saving.options);
  saving.require_in(loop.checkpoint());
  const auto make = saving.options.resume ? Simulation::blank : Simulation::start;
  Task<Simulation> making = make(span_of<Body>(bodies), model);
  const Simulation simulation = co_await making;
  Integration integration(loop, simulation);
  Task<> work = then_destroy(
      simulation, integration.run(model.end.step, span_of<Body>(bodies), span_of<double>(clock)));
  co_await work;
}

nb::tuple parts_of(const orrery::gravity::Scenario& scenario) {
  const Model& model = scenario.model;
  return nb::make_tuple(nb::bytes(scenario.bodies.data(), scenario.bodies.size() * sizeof(Body)),
                        model.gravity, model.softening);
}

}  // namespace

void bind_gravity(nb::module_& core) {
  core.def("gravity_field", [](const Numbers<const double>& bodies, nb::handle model,
                               const Numbers<double>& result) {
    return launch([&] { return find_field(bodies, model_of(model), result); });
  });
  core.def(
      "integrate",
      [](const Numbers<double>& bodies, const Numbers<double>& clock, nb::handle given,
         std::int64_t steps, double time, nb::handle saving) {
        Model model = model_of(given);
        model.end = steps >= 0 ? orrery::gravity::at_step(steps) : orrery::gravity::at_time(time);
        return launch([&] { return integrate(bodies, clock, model, Saving(saving)); });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  core.def("best_integrator", [](const Numbers<const double>& bodies, nb::handle given) {
    const Model model = with_best_integrator(span_of<const Body>(bodies), model_of(given));
    return nb::make_tuple(std::string(name_of(model.integrator)), model.accuracy);
  });
  core.def("settled_step", [](const Numbers<const double>& bodies, nb::handle given) {
    return settled(span_of<const Body>(bodies), model_of(given)).dt;
  });
  core.def("plummer", [](std::size_t bodies, std::uint64_t seed) {
    return parts_of(orrery::gravity::plummer(bodies, seed));
  });
  core.def("galaxies", [](std::size_t bodies, std::uint64_t seed) {
    return parts_of(orrery::gravity::galaxies(bodies, seed));
  });
  core.def("solar_system", [] { return parts_of(orrery::gravity::solar_system()); });
}

}  // namespace python
