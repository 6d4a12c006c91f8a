// Predicts the time of one force evaluation on one of the switch's fabrics, with one block a node.

#include <fmt/core.h>

#include <exception>
#include <string>
#include <vector>

#include <orrery/runtime.hpp>

#include "cli/command.hpp"
#include "cli/nbody/generators.hpp"
#include "cli/nbody/simulation.hpp"

namespace {

orrery::Task<double> evaluate_forces(const nbody::Scenario& scenario) {
  const orrery::Group<nbody::Block> blocks = co_await nbody::deal(scenario.bodies, scenario.model);
  co_await orrery::quiescence();
  const orrery::Duration start = orrery::now();
  co_await blocks.run(&nbody::Block::start);
  co_return (orrery::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[1] != "ring" && words[1] != "cube")) {
    fmt::print(stderr, "usage: nbody_scaling BODIES ring|cube FABRIC\n");
    return 2;
  }
  try {
    nbody::Scenario scenario = nbody::plummer(cli::integer(1)(words[0]), 1);
    orrery::Runtime runtime({.transport = orrery::Transport::emulated_switch, .fabric = words[2]});
    scenario.model.blocks = runtime.node_count();
    scenario.model.tour = words[1] == "ring" ? orrery::Tour::ring : orrery::Tour::cube;
    const double seconds = runtime.run([&] { return evaluate_forces(scenario); });
    fmt::print("{} nodes, {}: {:.4g} ms\n", runtime.node_count(), words[1], seconds * 1e3);
  } catch (const std::exception& error) {
    fmt::print(stderr, "nbody_scaling: {}\n", error.what());
    return 1;
  }
}
