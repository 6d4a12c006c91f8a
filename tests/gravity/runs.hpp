#pragma once

#include <stdexcept>
#include <vector>

#include <orrery/checkpoint.hpp>
#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

namespace test {

using Bodies = std::vector<orrery::gravity::Body>;

inline orrery::Task<Bodies> simulate(const Bodies& bodies, orrery::gravity::Model model) {
  auto simulation = co_await orrery::gravity::Simulation::start(bodies, model);
  co_await simulation.finish();
  co_return co_await simulation.bodies();
}

inline orrery::Task<> save(orrery::gravity::Simulation& simulation, std::filesystem::path folder) {
  orrery::Checkpoint checkpoint("test");
  simulation.add_to(checkpoint, "stars");
  co_await checkpoint.save(folder);
}

inline orrery::Task<Bodies> resume(const Bodies& bodies, orrery::gravity::Model model,
                                   std::filesystem::path folder) {
  auto simulation = co_await orrery::gravity::Simulation::blank(bodies, model);
  orrery::Checkpoint checkpoint("test");
  simulation.add_to(checkpoint, "stars");
  co_await checkpoint.restore(folder);
  co_await simulation.finish();
  co_return co_await simulation.bodies();
}

inline Bodies end_of(const Bodies& bodies, const orrery::gravity::Model& model, int nodes = 1) {
  orrery::Runtime runtime({.nodes = nodes});
  return runtime.run([&] { return simulate(bodies, model); });
}

inline orrery::gravity::RuinedRun ruin_of(const Bodies& bodies, const orrery::gravity::Model& model,
                                          int nodes = 1) {
  try {
    end_of(bodies, model, nodes);
  } catch (const orrery::gravity::RuinedRun& ruin) {
    return ruin;
  }
  throw std::logic_error("the run was not ruined");
}

}  // namespace test
