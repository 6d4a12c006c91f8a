#pragma once

#include <stdexcept>
#include <vector>

#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

namespace test {

using Bodies = std::vector<orrery::gravity::Body>;

inline orrery::Task<Bodies> simulate(const Bodies& bodies, orrery::gravity::Model model) {
  auto simulation = co_await orrery::gravity::Simulation::start(bodies, model);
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
