// Particles and agents beside LAMMPS, Mesa and plain loops.

#include <orrery/runtime.hpp>

#include <stdexcept>

#include "parts.hpp"

namespace bench::particles {
namespace {

orrery::Task<Outcome> timed(const Model& model) {
  const auto start = std::chrono::steady_clock::now();
  const double result = co_await model();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  co_return Outcome{result, time.count()};
}

}  // namespace

Outcome run_on(int nodes, const Model& model) {
  return orrery::Runtime({.nodes = nodes, .transport = orrery::Transport::shm}).run([&] {
    return timed(model);
  });
}

double compare_nodes(Report& report, const std::string& name, const Model& model) {
  std::optional<double> first;
  const auto on = [&](int nodes) {
    const Outcome outcome = run_on(nodes, model);
    if (!first) first = outcome.result;
    if (outcome.result != first) throw std::runtime_error(name + ": the nodes change the result");
    return outcome.seconds;
  };
  report.add(compare(name, 1.6, [&] { return on(2); }, {{"one node", [&] { return on(1); }}}, 3));
  return *first;
}

}  // namespace bench::particles

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  bench::particles::measure_melt(report);
  bench::particles::measure_agents(report);
  return report.finish();
}
